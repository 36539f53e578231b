// Plans for x[i, j]. The indices become offsets into one line that runs through all the indexed
// dimensions, and what remains is a gather or a scatter along that line.
#pragma once

#include "plan/index.h"
#include "strew/detail/indexing.h"

namespace strew {

/// Adds one coordinate's part to each entry's offset, as NumPy's `ravel_multi_index` does.
struct RavelPlan {
  /// Over the offsets, which are `kValues`, and `kIndex` and `kPosition`.
  Walk walk;
  /// An index wraps, and is multiplied by the stride. On a GPU a bad one leaves `kPadding`.
  TableAxis axis;
  /// The first part is added to this, rather than to what the offsets hold.
  std::optional<int64_t> origin;
  /// If the extent is less than the bound, the coordinate is `index / divisor % extent`.
  int64_t divisor;
  int64_t extent;

  bool divides() const { return extent < axis.bound; }
};

/// The dimensions of an array that subscripts index, as one line.
class IndexedLine {
 public:
  /// It borrows all three.
  IndexedLine(const detail::Subscripts& subscripts, const detail::Selection& selection,
              const ConstView& array);

  /// The index, if it alone locates the entries. Otherwise null.
  const ConstView* sole_index() const {
    return coordinates_.size() == 1 ? coordinates_[0].index : nullptr;
  }
  /// The plan that follows it. `values` broadcasts to the selection.
  IndexPlan plan_direct(const ConstView& values) const;

  /// The narrowest that holds every offset.
  DType offset_dtype() const { return bound_ <= INT32_MAX ? DType::Int32 : DType::Int64; }
  /// These plans fill `offsets`, which has the entries' layout, and the last one follows them.
  int passes() const { return coordinates_.size(); }
  RavelPlan plan_ravel(int pass, const ConstView& offsets) const;
  IndexPlan plan_raveled(const ConstView& values, const ConstView& offsets) const;

 private:
  struct Coordinate {
    const ConstView* index;
    int dim;
    int64_t bound;
    int64_t divisor;
    int64_t extent;
    int64_t stride;
  };

  IndexPlan plan_along(const ConstView& values, const ConstView& index, const Operand& table,
                       const TableAxis& axis) const;

  const char* op_;
  const detail::Selection& selection_;
  const ConstView& array_;
  detail::InlineVector<Coordinate, kMaxRank> coordinates_;
  /// The line has `bound_` slots, `step_` elements apart, and starts `origin_` slots before the
  /// array's first element. Only `elements_` of them belong to the indexed dimensions.
  int64_t step_ = 0;
  int64_t origin_ = 0;
  int64_t bound_ = 1;
  int64_t elements_ = 1;
};

/// Whether one stride takes `view` through the selection's entries. It broadcasts to a shape of
/// rank `rank`, in which they start at dimension `first`.
bool lists_entries(const Layout& view, const Layout& entries, int first, int rank);

}  // namespace strew
