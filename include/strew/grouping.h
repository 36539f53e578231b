/// @file
/// Sorting an index once, and working on its groups many times.
#pragma once

#include <optional>

#include "strew/ops.h"

namespace strew {

namespace detail {
struct GroupingAccess;
}

/// The entries of a list, sorted into groups. It holds 12 bytes an entry on the stream's device,
/// and keeps no reference to what it was made from. Copies share that memory, which never changes.
///
/// Making one queues its work on `stream` and does not wait. So use it on that stream, or after
/// waiting for it. There are fewer than 2^30 entries and 2^31 groups, and they are sorted all at
/// once, in 10 bytes of scratch an entry. Its memory is a `Tensor`'s: on CUDA freeing it waits for
/// the GPU, and it must outlive any graph that uses it.
class STREW_API Grouping {
 public:
  /// Entry i joins group `index[i]`, which is below `size`, or none if that equals `padding`.
  static Grouping of_index(const ConstView& index, int64_t size,
                           std::optional<int64_t> padding = {}, const Stream& stream = {});
  /// Group g holds the entries from `offsets[g]` up to `offsets[g + 1]`, as in a CSR matrix. An
  /// offset above `entries` or above the next one is a bad index.
  static Grouping of_offsets(const ConstView& offsets, int64_t entries, const Stream& stream = {});

  /// The number of groups.
  int64_t size() const { return size_; }
  int64_t entries() const { return members_.count(); }
  Device device() const { return members_.device(); }
  /// Each entry's group as int32, or `kPadding` if it has none. It lives as long as the grouping.
  const ConstView& index() const { return index_; }

 private:
  friend struct detail::GroupingAccess;

  Grouping(const ConstView& members, const ConstView& index, int64_t size)
      : members_(members), index_(index), size_(size) {}

  ConstView members_;
  ConstView index_;
  int64_t size_;
  /// Empty if the memory is borrowed.
  std::optional<Tensor> storage_;
};

struct ReduceGroupsOptions {
  Reduce reduce = Reduce::Sum;
  /// As in `ScatterOptions`.
  bool include_self = true;
  /// An index: entry i reads slice `rows[i]` of `src` rather than slice i.
  std::optional<ConstView> rows = std::nullopt;
  /// Entry i's slice is multiplied by `weights[i]`, in the dtype of `src`, which must be real. Not
  /// for `Set`. It is a list, or has the entries along `dim` and elsewhere the extents of `out`, or
  /// 1 to broadcast.
  std::optional<ConstView> weights = std::nullopt;
  /// For `Set`, `Amin` and `Amax`: int64, in the shape of `out`. Where an entry gives an element
  /// its value, this receives the entry's position: the last for `Set`, and otherwise the first of
  /// equals. Elsewhere, and where the old value ties, it is not written.
  std::optional<View> winners = std::nullopt;
};

/// Reduces the slices of `src` along `dim`, one for each entry, into the slices of `out`, one for
/// each group, in place. The result is always repeatable, and a sum has the same bits on every
/// device.
STREW_API void reduce_groups(const View& out, int dim, const Grouping& grouping,
                             const ConstView& src, const ReduceGroupsOptions& options = {},
                             const Stream& stream = {});

/// Sets `out[i]` to the dot product of row g of `table`, where g is entry i's group, and row
/// `rows[i]` of `src`; or to zero, if it has no group. If `table` is the gradient of a weighted
/// sum by `reduce_groups`, that is the gradient of its weights. All three have one floating dtype.
/// They may all have one more dimension, after the first, such as the heads of an attention.
STREW_API void dot_groups(const View& out, const Grouping& grouping, const ConstView& table,
                          const ConstView& src, const ConstView& rows, const Stream& stream = {});

enum class SoftmaxKind : uint8_t { Plain, Safe, Log };

/// The `softmax`, `safe_softmax` or `log_softmax` of each group, among the entries that lie along
/// `dim`. An entry with no group gets 0, or -inf for `Log`. `out` has the dtype of `x`, and may be
/// `x` itself. The result is always repeatable.
STREW_API void softmax_groups(const View& out, int dim, const Grouping& grouping,
                              const ConstView& x, SoftmaxKind kind = SoftmaxKind::Plain,
                              const Stream& stream = {});
/// The gradient of `x`, from the result `y` and its gradient `grad`. `out` may be either of them.
STREW_API void softmax_groups_backward(const View& out, int dim, const Grouping& grouping,
                                       const ConstView& grad, const ConstView& y,
                                       SoftmaxKind kind = SoftmaxKind::Plain,
                                       const Stream& stream = {});

}  // namespace strew
