// Plans for the operators that go through an index: gather, scatter and bincount.
#pragma once

#include <optional>

#include "core/dtypes.h"
#include "plan/walk.h"

namespace strew {

/// Zero for a unit dimension, which may have any stride. Rank 0 acts as shape [1].
int64_t stride_of(const Layout& layout, int d);

/// Each element of operand `kIndex` once, as the first operand of a walk, in the order of memory.
Walk index_list(const Walk& walk);

/// The indexed dimension of the table.
struct TableAxis {
  int64_t bound;
  int64_t stride;
  /// For error messages. `op` is a string literal.
  const char* op;
  int dim;
  /// An index to skip without complaint. Only sorts, bags and losses take one within the bound.
  std::optional<int64_t> padding = std::nullopt;
  /// Whether a negative index counts from the end.
  bool wraps = false;
  /// Whether the slots that no index names may belong to other lanes, or lie outside the table. A
  /// scatter must then write no other.
  bool has_gaps = false;

  /// Whether an index outside the bound may be good.
  bool is_lenient() const { return padding || wraps; }
  /// Whether `index` names a slot, once it has been wrapped if need be.
  bool admits(int64_t& index) const {
    if (static_cast<uint64_t>(index) < static_cast<uint64_t>(bound)) [[likely]]
      return true;
    if (!wraps || index >= 0 || index < -bound) return false;
    index += bound;
    return true;
  }

  /// The axis along which an entry moves, in the whole table or in one of so many slots.
  Axis reach() const { return reach(bound); }
  Axis reach(int64_t slots) const { return {std::max<int64_t>(slots, 1), {0, 0, stride}}; }
};

/// Each lane is an independent one-dimensional problem: its entries point into its own line of the
/// table. `index_select` and `index_add` have one index for all lanes, by zero strides.
struct IndexPlan {
  Walk lanes;
  /// The table stays put along this axis.
  Axis entries;
  TableAxis table;

  /// The entries, as if they went through the table in order. That is what places them among lanes.
  Axis located() const;
  /// One walk over every entry of every lane, in the order that suits memory.
  Walk flatten() const;
  /// The number of lanes, counting those that share their index as one.
  int64_t index_lanes() const;
  /// How many neighbouring values share an index.
  int64_t row_width() const;
};

/// `index` has the rank of the other two, or with `whole_slices` is a list along `dim`.
IndexPlan plan_index(const char* op, const ConstView& values, const ConstView& index,
                     const ConstView& table, int dim, bool whole_slices, bool skip_padding = false);

/// An index plan whose values are moved unchanged, as the widest words possible, in any order.
struct WordPlan {
  Walk walk;
  TableAxis table;
};

WordPlan plan_words(const IndexPlan& plan);

/// The values may have another dtype than the table, and are converted to it.
struct ScatterPlan : IndexPlan {
  ScatterOptions options;
  /// Stands for every value, in the dtype of operand `kValues`, whose strides are zero.
  std::optional<Value> constant = std::nullopt;
  /// Multiplies every value, in the table's wide dtype.
  std::optional<Value> alpha = std::nullopt;
  bool conjugate = false;
  /// Whether it adds the constant 1 to a table that starts as zeros.
  bool is_histogram = false;
  /// As in `detail::ScatterCall`.
  bool promises_order = true;
  /// Whether the bound is an extent, rather than the span of several in memory. If not, it must not
  /// decide the bits of a repeatable result.
  bool has_own_bound = true;
  /// Whether the lanes are one row, which one element of padding follows in the table. That may be
  /// written.
  bool has_padded_rows = false;

  DType dtype() const { return lanes.operands[kTable].dtype; }
  bool sums() const { return options.reduce == Reduce::Sum || options.reduce == Reduce::Mean; }
  bool moves_words() const { return options.reduce == Reduce::Set && !conjugate; }
  bool needs_counts() const { return options.reduce == Reduce::Mean || !options.include_self; }
  /// Whether values must be reduced in scratch, and settled into the table afterwards.
  bool is_staged() const;
  /// Whether its arithmetic rounds, so that the order of the entries could change the result.
  bool is_order_sensitive() const;
  /// Whether the result must be repeatable, and the order of the entries could change it.
  bool needs_order() const;

  /// Sets the elements that the entries name to what a reduction starts from. After that, a plan
  /// that is no mean may include the old values.
  ScatterPlan blanking() const;
};

/// A scatter of ones, or of the weights, into zeros.
ScatterPlan plan_bincount(const View& out, const ConstView& x, const BincountOptions& options);

/// Gives each value its bin in a histogram, as `bucket_of` does.
struct BucketPlan {
  /// From the values, which are `kSrc`, to `kDst`. One launch can take it.
  Walk walk;
  /// In the values' wide dtype.
  Value low;
  Value high;
  int64_t bins;
};

/// The size of a staged destination's count.
inline constexpr int kCountBytes = 8;

inline constexpr int64_t kScratchLimit = int64_t{1} << 30;

}  // namespace strew
