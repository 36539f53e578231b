// The kernels that make, grow and swap a tensor's storage.
#pragma once

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/native/Resize.h>
#include <c10/core/DeviceGuard.h>

#include "allocator.h"

namespace strew::bridge::vk {

/// Keeps the bytes that fit. If there is no room, the storage stays as it was.
inline void resize_storage(const c10::Storage& storage, size_t bytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  const c10::DeviceGuard guard(storage.device());
  c10::DataPtr data = device_memory().allocate(bytes);
  if (const size_t kept = std::min(bytes, storage.nbytes()); kept != 0) {
    device_memory().copy_data(data.get(), storage.data(), kept);
  }
  storage.set_data_ptr(std::move(data));
  storage.set_nbytes(bytes);
}

/// Makes room for a view, which is row-major if it has no strides.
inline void reserve(const c10::Storage& storage, at::IntArrayRef sizes, at::IntArrayRef strides,
                    size_t itemsize, int64_t offset) {
  at::detail::check_size_nonnegative(sizes);
  if (std::ranges::count(sizes, 0) != 0) return;
  const size_t bytes = strides.empty()
                           ? at::detail::computeStorageNbytesContiguous(sizes, itemsize, offset)
                           : at::detail::computeStorageNbytes(sizes, strides, itemsize, offset);
  if (bytes > storage.nbytes()) resize_storage(storage, bytes);
}

inline bool poisons_new_memory() {
  const at::Context& context = at::globalContext();
  return context.deterministicAlgorithms() && context.deterministicFillUninitializedMemory();
}

template <typename Make>
at::Tensor new_tensor(std::optional<at::Device> device, std::optional<bool> pin, const Make& make) {
  TORCH_CHECK(!pin.value_or(false), "Only dense CPU tensors can be pinned");
  const c10::DeviceGuard guard(device.value_or(kType));
  at::Tensor tensor = make(&device_memory(), c10::DispatchKeySet(kKey));
  if (poisons_new_memory()) at::native::fill_empty_deterministic_(tensor);
  return tensor;
}

inline at::Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                        std::optional<at::Layout> /*layout*/, std::optional<at::Device> device,
                        std::optional<bool> pin, std::optional<at::MemoryFormat> format) {
  return new_tensor(device, pin, [&](c10::Allocator* memory, c10::DispatchKeySet keys) {
    return at::detail::empty_generic(sizes, memory, keys, c10::dtype_or_default(dtype), format);
  });
}

inline at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides,
                                std::optional<at::ScalarType> dtype,
                                std::optional<at::Layout> /*layout*/,
                                std::optional<at::Device> device, std::optional<bool> pin) {
  return new_tensor(device, pin, [&](c10::Allocator* memory, c10::DispatchKeySet keys) {
    return at::detail::empty_strided_generic(sizes, strides, memory, keys,
                                             c10::dtype_or_default(dtype));
  });
}

inline const at::Tensor& resize(const at::Tensor& self, at::IntArrayRef sizes,
                                std::optional<at::MemoryFormat> format) {
  TORCH_CHECK(format != at::MemoryFormat::Preserve, "Unsupported memory format ", *format);
  if (self.sizes() != sizes || format) {
    const size_t before = self.storage().nbytes();
    reserve(self.storage(), sizes, {}, self.itemsize(), self.storage_offset());
    self.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
    if (format) self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
    if (poisons_new_memory()) at::native::fill_resize_deterministic_(self, before);
  }
  return self;  // NOLINT(bugprone-return-const-ref-from-parameter): the schema asks for it.
}

inline at::Tensor& set_storage(at::Tensor& self, c10::Storage storage, int64_t offset,
                               at::IntArrayRef sizes, at::IntArrayRef strides) {
  TORCH_CHECK(storage.device() == self.device(), "set_: the tensor is on ", self.device(),
              ", but the storage is on ", storage.device(), "; they must be on one device");
  TORCH_CHECK(offset >= 0 && std::ranges::all_of(strides, [](int64_t each) { return each >= 0; }),
              "set_: the offset is ", offset, " and the strides are ", strides,
              "; none may be negative");
  reserve(storage, sizes, strides, self.itemsize(), offset);
  c10::TensorImpl& impl = *self.unsafeGetTensorImpl();
  strides.empty() ? impl.set_sizes_contiguous(sizes) : impl.set_sizes_and_strides(sizes, strides);
  impl.set_storage_offset(offset);
  impl.set_storage_keep_dtype(std::move(storage));
  return self;
}

/// Copies at once. PyTorch would copy at the first write, onto whichever device is then current.
inline at::Tensor lazy_clone(const at::Tensor& self) {
  const c10::DeviceGuard guard(self.device());
  const size_t bytes = self.storage().nbytes();
  c10::Storage storage(c10::Storage::use_byte_size_t(), bytes,
                       device_memory().clone(self.storage().data(), bytes), &device_memory(), true);
  at::Tensor clone = self.new_empty({0});
  return set_storage(clone, std::move(storage), self.storage_offset(), self.sizes(),
                     self.strides());
}

/// Whether `self.data = from` may change a tensor's device in place, as it may between the CPU and
/// CUDA. If not, `Module.to` makes new parameters, and so unties those that layers share.
inline bool can_take_data(const at::Tensor& self, const at::Tensor& from) {
  const auto is_plain = [](const at::Tensor& tensor) {
    return tensor.key_set().has(c10::DispatchKey::Dense) &&
           (tensor.is_cpu() || tensor.is_cuda() || is_on_vk(tensor));
  };
  return is_plain(self) && is_plain(from);
}

inline at::Tensor& clear_storage(at::Tensor& self) {
  return set_storage(self, self.new_empty({0}).storage(), 0, {0}, {});
}

}  // namespace strew::bridge::vk
