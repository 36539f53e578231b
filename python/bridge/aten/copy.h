// What copy.cpp shares with the other handlers, and with the units.
#pragma once

#include "table/table.h"

namespace strew::bridge {

/// Whether strew casts from `src` to `dst` just as the installed PyTorch does.
bool casts_alike(const Tensor& dst, const Tensor& src);
/// `number`, rounded as PyTorch would store it in `tensor`.
Scalar element_of(const Tensor& tensor, const at::Scalar& number);
void check_fill_value(const Call& call, const Tensor& value);
/// Whether `value` can be stored in `tensor` as it is. PyTorch reads any other as a number.
inline bool is_element_of(const Tensor& tensor, const Tensor& value) {
  return value.device() == tensor.device() && value.scalar_type() == tensor.scalar_type();
}

/// PyTorch resolves a lazy conjugate in a pass of its own before `_to_copy`. This skips that pass
/// if `copy_`, which conjugates as it goes, is next, and if `takes` says that it is strew's.
void conjugate_in_copy(bool (*takes)(c10::DispatchKey key));

}  // namespace strew::bridge
