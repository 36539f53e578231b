// PyTorch's segment_reduce, both ways.
#include <limits>

#include "aten/groups.h"

namespace strew::bridge {
namespace {

/// Where each segment starts, and the last one ends. Unless `unsafe`, lengths must cover the data.
Tensor bounds_of(Call& call, const Tensor& data, const OptionalTensor& lengths,
                 const OptionalTensor& offsets, int64_t axis, bool unsafe) {
  call.blame("segment_reduce");
  check_floating(call, data);
  if (data.dim() == 0 || (axis != 0 && axis != -data.dim()) ||
      is_given(lengths) == is_given(offsets)) {
    call.reject(Reason::Unsupported, "strew takes lengths or offsets along the first dimension");
  }
  const Tensor& list = is_given(lengths) ? *lengths : *offsets;
  check_list(call, "lengths or offsets", list);
  if (list.numel() == 0) call.reject(Reason::Unsupported, "there are no lengths or offsets");
  if (is_given(offsets)) return list;
  Tensor bounds = call.empty({list.numel() + 1}, at::kLong);
  detail::scan_lengths("segment_reduce", write(bounds), read(list),
                       unsafe ? std::nullopt : std::optional(data.size(0)), call.stream());
  return bounds;
}

/// On the CPU a group has a fixed cost, which such rows do not amortise. 16-bit floats are worth
/// it, since PyTorch rounds those after each addition.
bool has_narrow_rows(const Tensor& data) {
  constexpr int64_t kWideRow = 8;
  return data.is_cpu() && data.itemsize() > 2 && data.dim() > 0 &&
         data.numel() / kWideRow < data.size(0);
}

Reduce segment_reduction(const Call& call, std::string_view name) {
  return call.reduction(name, {"sum", "prod", "mean", "amax", "amin", "max", "min"});
}

/// What PyTorch gives for no elements.
double blank_for(Reduce reduce) {
  using Limits = std::numeric_limits<double>;
  switch (reduce) {
    case Reduce::Prod: return 1;
    case Reduce::Mean: return Limits::quiet_NaN();
    case Reduce::Amin: return Limits::infinity();
    case Reduce::Amax: return -Limits::infinity();
    default: return 0;
  }
}

Tensor run_segment_reduce(Call& call, const Tensor& data, std::string_view name,
                          const OptionalTensor& lengths, const OptionalTensor& indices,
                          const OptionalTensor& offsets, int64_t axis, bool unsafe,
                          const std::optional<at::Scalar>& initial) {
  const Reduce reduce = segment_reduction(call, name);
  if (is_given(indices) || (initial && reduce == Reduce::Mean && !initial->equal(0))) {
    call.reject(Reason::Unsupported, "strew takes no indices, and no initial term of a mean");
  }
  if (has_narrow_rows(data)) {
    call.decline(Reason::Slower);
    return {};
  }
  const Tensor bounds = bounds_of(call, data, lengths, offsets, axis, unsafe);
  at::DimVector shape(data.sizes());
  shape[0] = bounds.numel() - 1;
  Tensor out = call.empty(shape, data.scalar_type());
  const double blank = initial ? initial->toDouble() : blank_for(reduce);  // It may overflow.
  fill(write(out), ConstView(&blank, DType::Float64, {}), call.stream());
  reduce_groups(write(out), 0,
                TensorGrouping::of_offsets(call, read(bounds), data.size(0)).borrowed(), read(data),
                {reduce, initial && reduce != Reduce::Mean}, call.stream());
  return out;
}

Tensor run_segment_backward(Call& call, const Tensor& grad, const Tensor& /*result*/,
                            const Tensor& data, std::string_view name,
                            const OptionalTensor& lengths, const OptionalTensor& offsets,
                            int64_t axis, const std::optional<at::Scalar>& /*initial*/) {
  const Reduce reduce = segment_reduction(call, name);
  if (const bool lacks = reduce != Reduce::Sum && reduce != Reduce::Mean;
      lacks || has_narrow_rows(data)) {
    call.decline(lacks ? Reason::Unsupported : Reason::Slower);
    return {};
  }
  const Tensor bounds = bounds_of(call, data, lengths, offsets, axis, /*unsafe=*/true);
  const TensorGrouping segments = TensorGrouping::of_offsets(call, read(bounds), data.size(0));
  const Tensor terms = reduce == Reduce::Mean ? divided(grad, bounds.diff()) : grad;
  Tensor out = call.empty(data.sizes(), grad.scalar_type());
  index_select(write(out), read(terms), 0, read(segments.labels()), {true}, call.stream());
  return out;
}

const Rows segment_rows{
    row<run_segment_reduce>("segment_reduce", kEveryDevice),
    row<run_segment_backward>("_segment_reduce_backward", kEveryDevice),
};

}  // namespace
}  // namespace strew::bridge
