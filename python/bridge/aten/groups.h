// What the handlers of embedding_bag and segment_reduce share. Both are reductions of groups. The
// little arithmetic that they need on their lists is PyTorch's.
#pragma once

#include "host/grouping.h"
#include "table/table.h"

namespace strew::bridge {

inline void check_list(const Call& call, const char* name, const Tensor& list) {
  if (!has_index_dtype(list)) {
    call.reject(Reason::Unsupported, name, " is ", list.scalar_type(), "; strew takes Int or Long");
  }
  if (list.dim() != 1) call.reject(Reason::Unsupported, "strew takes ", name, " of rank 1");
}

inline void check_floating(const Call& call, const Tensor& tensor) {
  if (tensor.is_floating_point() && !is_opaque(tensor)) return;
  call.reject(Reason::Unsupported, "strew does not reduce ", tensor.scalar_type(), " here");
}

/// Each slice of `grad` over its group's size, which a 16-bit float may not hold.
inline Tensor divided(const Tensor& grad, const Tensor& sizes) {
  at::DimVector shape(grad.dim(), 1);
  shape[0] = grad.size(0);
  const at::ScalarType dtype = grad.scalar_type();
  return grad.to(c10::promoteTypes(dtype, at::kFloat)).div(sizes.view(shape)).to(dtype);
}

}  // namespace strew::bridge
