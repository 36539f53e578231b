#include "math/call.h"

namespace strew::math {

void Call::uses(std::initializer_list<const ConstView*> views) const {
  profile::CallRecord* record = profile::Recording::current();
  for (const ConstView* view : views) {
    if (view == nullptr) continue;
    usable({"a tensor", *view});
    numeric({"a tensor", *view});
    if (view->is_conjugate()) fail<UnsupportedError>("{}: a tensor is lazily conjugated", op());
    if (record == nullptr) continue;
    if (record->plans.empty()) {
      record->plans.push_back(fmt::format("{} {}", fmt::join(view->shape(), "x"), view->dtype()));
    }
    int64_t bytes = size_of(view->dtype());
    for (int d = 0; d < view->rank(); ++d) bytes *= view->stride(d) == 0 ? 1 : view->size(d);
    record->bytes += bytes;
  }
}

void Call::moves(int64_t runs, DType dtype, int64_t bytes) {
  if (profile::CallRecord* record = profile::Recording::current()) {
    profile::add_plan(*record, {fmt::format("{} tensors of {}", runs, dtype), bytes});
  }
}

Value value_of(const Scalar& number, DType dtype) {
  constexpr std::array kTypes{DType::Int64, DType::Float64, DType::Complex128};
  const Value own = std::visit([](auto x) { return Value::of(x); }, number.value());
  return convert_value(own, kTypes.at(number.value().index()), dtype);
}

Walk walk_over(Ints shape, std::initializer_list<const ConstView*> views) {
  Walk walk;
  const int rank = static_cast<int>(shape.size());
  for (int k = 0; const ConstView* view : views) {
    walk.operands[k++] = view != nullptr ? Operand(*view) : Operand();
  }
  for (int d = rank; d-- > 0;) {
    Axis axis{shape[d], {}};
    for (int k = 0; const ConstView* view : views) {
      axis.stride[k++] = view != nullptr ? broadcast_stride(*view, d, rank) : 0;
    }
    walk.add(axis);
  }
  return walk;
}

std::pair<Walk, Axis> lanes_along(int dim, Ints shape,
                                  std::initializer_list<const ConstView*> views) {
  Extents others(shape);
  Axis along = kUnitAxis;
  if (!shape.empty()) {
    along.extent = std::exchange(others[dim], 1);
    for (int k = 0; const ConstView* view : views)
      along.stride[k++] = view != nullptr ? view->stride(dim) : 0;
  }
  Walk lanes = walk_over(others.ints(), views);
  lanes.leader = kInput;
  lanes.simplify();
  return {lanes, along};
}

Footprint footprint_of(std::initializer_list<const ConstView*> written,
                       std::initializer_list<const ConstView*> read) {
  Footprint footprint;
  for (const ConstView* view : written) {
    if (view != nullptr) footprint.writes(*view);
  }
  for (const ConstView* view : read) {
    if (view != nullptr) footprint.reads(*view);
  }
  return footprint;
}

}  // namespace strew::math
