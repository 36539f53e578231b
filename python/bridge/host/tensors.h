// PyTorch's tensors and numbers as strew's.
#pragma once

#include <ATen/core/Tensor.h>

#include <bit>

#include "strew/ops.h"

namespace strew::bridge {

using at::Tensor;
using OptionalTensor = std::optional<Tensor>;

inline bool is_given(const OptionalTensor& tensor) { return tensor && tensor->defined(); }

/// Such a tensor may join a call on any device.
inline bool is_host_number(const Tensor& tensor) { return tensor.is_cpu() && tensor.dim() == 0; }

/// A dtype that strew cannot compute with is opaque bits.
inline DType dtype_of(at::ScalarType dtype) {
  switch (dtype) {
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
    default:
      return DType(static_cast<int>(DType::Bits8) + std::countr_zero(c10::elementSize(dtype)));
  }
}
inline DType dtype_of(const Tensor& tensor) { return dtype_of(tensor.scalar_type()); }

inline bool is_opaque(const Tensor& tensor) { return dtype_of(tensor) >= DType::Bits8; }

inline bool has_index_dtype(const Tensor& tensor) {
  return tensor.scalar_type() == at::kLong || tensor.scalar_type() == at::kInt;
}

inline Device device_of(c10::Device device) {
  if (device.is_privateuseone()) return Device::vulkan(device.index());
  return device.is_cuda() ? Device::cuda(device.index()) : Device::cpu();
}

inline Ints ints_of(at::IntArrayRef list) { return {list.data(), list.size()}; }
inline at::IntArrayRef sizes_of(Ints list) { return {list.data(), list.size()}; }

inline Layout layout_of(const Tensor& tensor) {
  return {ints_of(tensor.sizes()), ints_of(tensor.strides())};
}

/// The strides that PyTorch's elementwise machinery gives a new result of `shape`. Two dimensions
/// are ordered by the first of `operands`, which are lists of strides, that tells them apart.
inline at::DimVector strides_ordered_like(at::IntArrayRef shape,
                                          c10::ArrayRef<at::DimVector> operands) {
  const auto compare = [&](int64_t a, int64_t b) {
    for (const at::DimVector& strides : operands) {
      if (strides[a] == 0 || strides[b] == 0) continue;
      if (strides[a] != strides[b]) return strides[a] <=> strides[b];
      if (shape[a] > shape[b]) return std::strong_ordering::greater;
    }
    return std::strong_ordering::equal;
  };
  at::DimVector order;  // The fastest first.
  for (int64_t d = std::ssize(shape); d-- > 0;) {
    size_t place = order.size();
    order.push_back(d);
    for (size_t other = place; other-- > 0;) {
      const auto ordering = compare(order[other], d);
      if (ordering < 0) break;
      if (ordering > 0) std::swap(order[other], order[std::exchange(place, other)]);
    }
  }
  const bool is_row_major = std::ranges::is_sorted(order, std::greater());
  at::DimVector strides(shape.size());
  for (int64_t span = 1; const int64_t d : order) {
    strides[d] = std::exchange(span, span * std::max<int64_t>(shape[d], is_row_major ? 1 : 0));
  }
  return strides;
}

/// The library would ignore the flag on opaque bits.
inline bool is_conjugate(const Tensor& tensor) {
  if (tensor.is_conj() && is_opaque(tensor)) {
    throw DTypeError(c10::str("strew cannot conjugate ", tensor.scalar_type()));
  }
  return tensor.is_conj();
}

inline ConstView read(const Tensor& tensor) {
  return {tensor.const_data_ptr(), dtype_of(tensor), layout_of(tensor), device_of(tensor.device()),
          is_conjugate(tensor)};
}

/// Unlike `read`, this gives a copy-on-write tensor its own memory. So call it first.
inline View write(const Tensor& tensor) {
  return {tensor.mutable_data_ptr(), dtype_of(tensor), layout_of(tensor),
          device_of(tensor.device()), is_conjugate(tensor)};
}

inline Scalar scalar_of(const at::Scalar& number) {
  if (number.isComplex()) return std::complex<double>(number.toComplexDouble());
  if (number.isFloatingPoint()) return number.toDouble();
  if (number.type() == at::kUInt64) return number.toDouble();  // It is above INT64_MAX.
  return number.toLong();
}

/// Whether the library takes its address. Weights that are mapped from a file may lie anywhere.
inline bool is_aligned(const Tensor& tensor) {
  return reinterpret_cast<uintptr_t>(tensor.const_data_ptr()) % tensor.itemsize() == 0;
}

/// The view that has each element of an expanded tensor once.
inline Tensor without_repeats(const Tensor& tensor) {
  Tensor distinct = tensor;
  for (int64_t d = 0; d < tensor.dim(); ++d) {
    if (tensor.stride(d) == 0 && tensor.size(d) > 1) distinct = distinct.narrow(d, 0, 1);
  }
  return distinct;
}

/// Gives `tensor` the lazy conjugation and negation of `like`.
inline void take_lazy_flags(const Tensor& tensor, const Tensor& like) {
  tensor._set_conj(like.is_conj());
  tensor._set_neg(like.is_neg());
}

/// With one more dimension, along each element's bytes.
inline Layout byte_layout_of(const Tensor& tensor) {
  at::DimVector shape(tensor.sizes());
  at::DimVector strides(tensor.strides());
  for (int64_t& stride : strides) stride *= tensor.element_size();
  shape.push_back(tensor.element_size());
  strides.push_back(1);
  return {ints_of(shape), ints_of(strides)};
}

/// At any alignment, and with lazy flags unresolved. They have one dtype, and `src` broadcasts.
inline void copy_bits(const Tensor& dst, const Tensor& src, const Stream& stream) {
  const bool in_bytes = !is_aligned(dst) || !is_aligned(src);
  const auto view = [&](const Tensor& tensor, const void* data) {
    return View(const_cast<void*>(data), in_bytes ? DType::UInt8 : dtype_of(tensor),
                in_bytes ? byte_layout_of(tensor) : layout_of(tensor), device_of(tensor.device()));
  };
  copy(view(dst, dst.mutable_data_ptr()), view(src, src.const_data_ptr()), stream);
}

}  // namespace strew::bridge
