// PyTorch's tensors and numbers as strew's.
#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>

#include <bit>

#include "strew/scalar.h"
#include "strew/view.h"

namespace strew::bridge {

/// A dtype that strew cannot compute with is opaque bits.
inline DType dtype_of(const at::Tensor& tensor) {
  switch (tensor.scalar_type()) {
    case at::kBool: return DType::Bool;
    case at::kByte: return DType::UInt8;
    case at::kChar: return DType::Int8;
    case at::kShort: return DType::Int16;
    case at::kInt: return DType::Int32;
    case at::kLong: return DType::Int64;
    case at::kHalf: return DType::Float16;
    case at::kBFloat16: return DType::BFloat16;
    case at::kFloat: return DType::Float32;
    case at::kDouble: return DType::Float64;
    case at::kComplexHalf: return DType::Complex32;
    case at::kComplexFloat: return DType::Complex64;
    case at::kComplexDouble: return DType::Complex128;
    default: return DType(static_cast<int>(DType::Bits8) + std::countr_zero(tensor.itemsize()));
  }
}

inline bool is_opaque(const at::Tensor& tensor) { return dtype_of(tensor) >= DType::Bits8; }

/// Named tensors are not in every PyTorch.
bool has_names(const auto& tensor) {
  if constexpr (requires { tensor.has_names(); }) return tensor.has_names();
  return false;
}

/// A storage can shrink under its views, and a device that reads past one is lost.
inline void check_usable(const at::Tensor& tensor) {
  TORCH_CHECK_NOT_IMPLEMENTED(!has_names(tensor), "strew takes no named tensors; use rename(None)");
  if (tensor.numel() == 0 || tensor._is_zerotensor()) return;
  const size_t bytes = at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(),
                                                        tensor.itemsize(), tensor.storage_offset());
  TORCH_CHECK(bytes <= tensor.storage().nbytes(), "a tensor of shape ", tensor.sizes(), " needs ",
              bytes, " bytes, but its storage has been resized to ", tensor.storage().nbytes());
}

inline Device device_of(c10::Device device) {
  if (device.is_privateuseone()) return Device::vulkan(device.index());
  return device.is_cuda() ? Device::cuda(device.index()) : Device::cpu();
}

inline Layout layout_of(const at::Tensor& tensor) {
  const auto ints = [](at::IntArrayRef list) { return Ints(list.data(), list.size()); };
  return {ints(tensor.sizes()), ints(tensor.strides())};
}

inline ConstView read(const at::Tensor& tensor) {
  return {tensor.const_data_ptr(), dtype_of(tensor), layout_of(tensor), device_of(tensor.device()),
          tensor.is_conj()};
}

/// Unlike `read`, this gives a copy-on-write tensor its own memory.
inline View write(const at::Tensor& tensor) {
  return {tensor.mutable_data_ptr(), dtype_of(tensor), layout_of(tensor),
          device_of(tensor.device()), tensor.is_conj()};
}

inline Scalar scalar_of(const at::Scalar& number) {
  if (number.isComplex()) return std::complex<double>(number.toComplexDouble());
  if (number.isFloatingPoint()) return number.toDouble();
  if (number.type() == at::kUInt64) return number.toDouble();  // It is above INT64_MAX.
  return number.toLong();
}

}  // namespace strew::bridge
