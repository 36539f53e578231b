// Copies between "vk" and the host that leave a lazy negation as it is.
#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/ops/empty_like.h>

#include "../host.h"
#include "guard.h"

namespace strew::bridge::vk {

/// One tensor is on "vk", and the other on the same device or the CPU.
inline void transfer(const at::Tensor& dst, const at::Tensor& src) {
  const Host host((is_on_vk(dst) ? dst : src).device());
  translating([&] { copy(write(dst), read(src), host.stream()); });
}

/// The view that has each element of an expanded tensor once.
inline at::Tensor without_repeats(const at::Tensor& tensor) {
  at::Tensor distinct = tensor;
  for (int64_t d = 0; d < tensor.dim(); ++d) {
    if (tensor.stride(d) == 0 && tensor.size(d) > 1) distinct = distinct.narrow(d, 0, 1);
  }
  return distinct;
}

/// A copy on the CPU, with no gaps but with the same order of dimensions and the same repeats.
inline at::Tensor download(const at::Tensor& tensor) {
  check_usable(tensor);
  const at::Tensor distinct = without_repeats(tensor);
  at::Tensor mirror = at::empty_like(distinct, distinct.options().device(at::kCPU));
  tensor._is_zerotensor() ? void(mirror.zero_()) : transfer(mirror, distinct);
  if (!distinct.is_same(tensor)) mirror = mirror.expand(tensor.sizes());
  mirror._set_neg(tensor.is_neg());
  return mirror;
}

inline at::Scalar item(const at::Tensor& tensor) { return download(tensor).item(); }

}  // namespace strew::bridge::vk
