#include "plan/subscripts.h"

#include <numeric>

#include "core/fail.h"
#include "plan/broadcast.h"
#include "plan/copy.h"

namespace strew {
namespace {

// The entries in row-major order, over the operands of a gather. `values` has them from dimension
// `first` on, of `rank`.
Walk entry_walk(const Layout& entries, const ConstView& values, int first, int rank,
                const ConstView& index) {
  Walk walk;
  walk.operands = {Operand(values), Operand(index)};
  int64_t position = 1;
  for (int d = entries.rank(); d-- > 0;) {
    const int64_t step = broadcast_stride(index, d, entries.rank());
    walk.add({entries.size(d),
              {broadcast_stride(values, first + d, rank), step, 0, step == 0 ? 0 : position}});
    if (const int own = d - entries.rank() + index.rank(); own >= 0) position *= index.size(own);
  }
  walk.merge();
  return walk;
}

}  // namespace

detail::Selection::Selection(const Subscripts& subscripts, const Layout& array) {
  const auto& [op, indices, is_flat] = subscripts;
  if (!is_flat && std::ssize(indices) > array.rank()) {
    fail<ShapeError>("{}: there are {} subscripts, too many for shape {}", op, indices.size(),
                     array.shape());
  }
  Extents common;
  int runs = 0;
  for (int d = 0; d < std::ssize(indices); ++d) {
    if (!indices[d]) continue;
    if (d == 0 || !indices[d - 1]) first = runs++ == 0 ? d : 0;
    const Extents before = common;
    if (!broadcast_into(common, indices[d]->shape())) {
      fail<ShapeError>("{}: the indices could not be broadcast together: {} and {}", op,
                       before.ints(), indices[d]->shape());
    }
  }
  if (runs == 0) fail<ShapeError>("{}: no subscript is an index", op);
  entries = Layout(common.ints());

  Extents shape;
  Extents strides;
  for (int d = 0; d < array.rank() && !is_flat; ++d) {
    if (d < std::ssize(indices) && indices[d]) continue;
    shape.push_back(array.size(d));
    strides.push_back(stride_of(array, d));
  }
  if (const int rank = shape.size() + entries.rank(); rank > kMaxRank) {
    fail<ShapeError>("{}: the selection has rank {}; the limit is {}", op, rank, kMaxRank);
  }
  for (int d = 0; d < entries.rank(); ++d) {
    shape.insert(first + d, entries.size(d));
    strides.insert(first + d, 0);
  }
  layout = Layout(shape.ints(), strides.ints());
}

IndexedLine::IndexedLine(const detail::Subscripts& subscripts, const detail::Selection& selection,
                         const ConstView& array)
    : op_(subscripts.op), selection_(selection), array_(array) {
  const Indices indices = subscripts.indices;
  if (!subscripts.is_flat) {
    for (int d = 0; d < std::ssize(indices); ++d) {
      if (!indices[d]) continue;
      const int64_t extent = array.size(d);
      coordinates_.push_back({&*indices[d], d, extent, 1, extent, stride_of(array, d)});
    }
  } else if (array.empty()) {
    coordinates_.push_back({&*indices[0], 0, 0, 1, 0, 0});
  } else {
    int64_t divisor = 1;
    for (const Axis& axis : walk_of(array, array).axes) {
      coordinates_.push_back(
          {&*indices[0], 0, array.count(), divisor, axis.extent, axis.stride[0]});
      divisor *= axis.extent;
    }
  }

  for (const Coordinate& coordinate : coordinates_) step_ = std::gcd(step_, coordinate.stride);
  step_ = std::max<int64_t>(step_, 1);
  for (const Coordinate& coordinate : coordinates_) {
    const int64_t reach = (coordinate.extent - 1) * (coordinate.stride / step_);
    origin_ -= std::min<int64_t>(reach, 0);
    bound_ += std::abs(reach);
  }
  if (array.empty()) bound_ = 0;
  for (const Coordinate& coordinate : coordinates_)
    elements_ *= array.empty() ? 0 : coordinate.extent;
}

IndexPlan IndexedLine::plan_direct(const ConstView& values) const {
  const Coordinate& sole = coordinates_[0];
  return plan_along(
      values, *sole.index, Operand(array_),
      {.bound = sole.bound, .stride = sole.stride, .op = op_, .dim = sole.dim, .wraps = true});
}

RavelPlan IndexedLine::plan_ravel(int pass, const ConstView& offsets) const {
  const Coordinate& own = coordinates_[pass];
  return {.walk = entry_walk(offsets, offsets, 0, offsets.rank(), *own.index),
          .axis = {.bound = own.bound,
                   .stride = own.stride / step_,
                   .op = op_,
                   .dim = own.dim,
                   .wraps = true},
          .origin = pass == 0 ? std::optional(origin_) : std::nullopt,
          .divisor = own.divisor,
          .extent = own.extent};
}

IndexPlan IndexedLine::plan_raveled(const ConstView& values, const ConstView& offsets) const {
  return plan_along(values, offsets, {Operand(array_).at(-origin_ * step_), array_.dtype()},
                    {.bound = bound_,
                     .stride = step_,
                     .op = op_,
                     .dim = coordinates_[0].dim,
                     .padding = kPadding,
                     .has_gaps = bound_ > elements_});
}

// The entries take their longest axis. Any others become lanes that share one line of the table,
// which only a gather allows.
IndexPlan IndexedLine::plan_along(const ConstView& values, const ConstView& index,
                                  const Operand& table, const TableAxis& axis) const {
  const Layout& selected = selection_.layout;
  const int rank = selected.rank();
  IndexPlan plan{entry_walk(selection_.entries, values, selection_.first, rank, index), kUnitAxis,
                 axis};
  Walk& lanes = plan.lanes;
  lanes.operands[kTable] = table;
  Axis* const longest = std::ranges::max_element(lanes.axes, {}, &Axis::extent);
  plan.entries = *longest;
  lanes.axes.erase(static_cast<int>(longest - lanes.axes.begin()));
  for (int d = rank; d-- > 0;) {
    if (selection_.is_indexed(d)) continue;
    lanes.add({selected.size(d), {broadcast_stride(values, d, rank), 0, selected.stride(d)}});
  }
  lanes.simplify();
  return plan;
}

bool lists_entries(const Layout& view, const Layout& entries, int first, int rank) {
  const ConstView values(nullptr, DType::UInt8, view);
  return entry_walk(entries, values, first, rank, {nullptr, DType::UInt8, {}}).axes.size() == 1;
}

}  // namespace strew
