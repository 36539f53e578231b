// copy_ and fill_ with the cases that the drop-in leaves to PyTorch: other devices, lazy tensors
// and the casts that it words or rounds in its own way.
#pragma once

#include <ATen/ops/empty.h>

#include "../operators.h"
#include "transfer.h"

namespace strew::bridge::vk {

/// The library casts on the device and sends the host's dtype over the bus. That pays if it is the
/// narrower one. float64 is left to the host, since not every device has it.
inline bool crosses_directly(const at::Tensor& dst, const at::Tensor& src) {
  const auto& [device, host] = is_on_vk(dst) ? std::tie(dst, src) : std::tie(src, dst);
  if (!host.is_cpu() || dst.is_neg() != src.is_neg()) return false;
  const auto is_double = [](const at::Tensor& tensor) {
    return c10::toRealValueType(tensor.scalar_type()) == at::kDouble;
  };
  return dst.scalar_type() == src.scalar_type() ||
         (casts_alike(dst, src) && host.itemsize() <= device.itemsize() && !is_double(dst) &&
          !is_double(src));
}

inline void copy_between_devices(const at::Tensor& dst, const at::Tensor& src) {
  if (crosses_directly(dst, src)) {
    transfer(dst, src);
  } else if (is_on_vk(src)) {
    dst.copy_(download(src));
  } else {
    const at::Tensor distinct = without_repeats(src);
    const at::Tensor staged = at::empty_like(distinct, dst.options().device(at::kCPU));
    staged._set_neg(dst.is_neg());
    transfer(dst, staged.copy_(distinct).expand(src.sizes()));
  }
}

/// Scatters a factor of -1 onto each element, which is exact for real floats.
inline void copy_negated(const at::Tensor& dst, const at::Tensor& src, at::ScalarType dtype,
                         const Stream& stream) {
  const at::Tensor held = at::empty(src.sizes(), src.options().dtype(dtype));
  const at::Tensor row = held.view({1, held.numel()});
  const at::Tensor index = at::empty({}, src.options().dtype(at::kInt));
  copy(write(held), read(src), stream);
  zero(write(index), stream);
  scatter(write(row), 0, read(index.expand(row.sizes())), -1, {Reduce::Prod}, stream);
  copy(write(dst), read(held), stream);
}

/// `src` is the second argument of `call`.
inline Reason copy_within_device(Call& call, const at::Tensor& src) {
  const at::Tensor& dst = call.result();
  if (dst.scalar_type() != src.scalar_type() && (is_opaque(dst) || is_opaque(src))) {
    return Reason::DType;
  }
  if (src.is_complex() && !dst.is_complex() && dst.scalar_type() != at::kBool) {
    TORCH_WARN_ONCE("Casting complex values to real discards the imaginary part");
  }
  if (dst.is_neg() == src.is_neg()) {
    copy(call.out(), read(src), call.stream());
    return Reason::None;
  }
  const at::Tensor& negated = dst.is_neg() ? dst : src;
  if (!negated.is_floating_point() || is_opaque(negated)) return Reason::Lazy;
  copy_negated(dst, src, negated.scalar_type(), call.stream());
  return Reason::None;
}

/// (self, src, non_blocking)
inline Reason run_any_copy(Call& call) {
  const at::Tensor& dst = call.tensor(0);
  const at::Tensor& src = call.tensor(1);
  TORCH_CHECK(!dst._is_zerotensor(), "ZeroTensors are immutable; clone this one first");
  if (src._is_zerotensor()) {
    dst.zero_();
  } else if (dst.device() != src.device()) {
    copy_between_devices(dst, src);
  } else {
    check_no_partial_overlap(call, src);
    return copy_within_device(call, src);
  }
  return Reason::None;
}

/// (self, value)
inline Reason run_any_fill(Call& call) {
  const at::Tensor& self = call.tensor(0);
  if (call[1].isTensor()) {
    const at::Tensor& value = fill_value(call);
    if (value.device() == self.device()) return copy_within_device(call, value);
    self.fill_(value.item());
  } else if (is_opaque(self)) {
    const at::Tensor value = at::empty({}, self.options().device(at::kCPU));
    fill(call.out(), read(value.fill_(call[1].toScalar())), call.stream());
  } else {
    return run_fill(call);
  }
  return Reason::None;
}

}  // namespace strew::bridge::vk
