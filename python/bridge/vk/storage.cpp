// The kernels that make, grow, swap and view a tensor's storage.
#include <ATen/EmptyTensor.h>
#include <ATen/native/Resize.h>
#include <ATen/native/TensorFactories.h>

#include "vk/vk.h"

namespace strew::bridge::vk {
namespace {

/// Makes room for a view, which is row-major if it has no strides.
void reserve(const c10::Storage& storage, at::IntArrayRef sizes, at::IntArrayRef strides,
             size_t itemsize, int64_t offset) {
  at::detail::check_size_nonnegative(sizes);
  if (std::ranges::count(sizes, 0) != 0) return;
  const size_t bytes = strides.empty()
                           ? at::detail::computeStorageNbytesContiguous(sizes, itemsize, offset)
                           : at::detail::computeStorageNbytes(sizes, strides, itemsize, offset);
  if (bytes > storage.nbytes()) resize_storage(storage, bytes);
}

bool poisons_new_memory() {
  const at::Context& context = at::globalContext();
  return context.deterministicAlgorithms() && context.deterministicFillUninitializedMemory();
}

template <typename Make>
Tensor new_tensor(std::optional<at::Device> device, std::optional<bool> pin, const Make& make) {
  TORCH_CHECK(!pin.value_or(false), "Only dense CPU tensors can be pinned");
  const c10::DeviceGuard guard(device.value_or(kType));
  Tensor tensor = make(&device_memory(), c10::DispatchKeySet(kKey));
  if (poisons_new_memory()) at::native::fill_empty_deterministic_(tensor);
  return tensor;
}

Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
             std::optional<at::Layout> /*layout*/, std::optional<at::Device> device,
             std::optional<bool> pin, std::optional<at::MemoryFormat> format) {
  return new_tensor(device, pin, [&](c10::Allocator* memory, c10::DispatchKeySet keys) {
    return at::detail::empty_generic(sizes, memory, keys, c10::dtype_or_default(dtype), format);
  });
}

Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides,
                     std::optional<at::ScalarType> dtype, std::optional<at::Layout> /*layout*/,
                     std::optional<at::Device> device, std::optional<bool> pin) {
  return new_tensor(device, pin, [&](c10::Allocator* memory, c10::DispatchKeySet keys) {
    return at::detail::empty_strided_generic(sizes, strides, memory, keys,
                                             c10::dtype_or_default(dtype));
  });
}

/// Autograd's zeros, which have no memory, and whose product with an infinity is zero.
Tensor zero_tensor(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                   std::optional<at::Layout> /*layout*/, std::optional<at::Device> device,
                   std::optional<bool> /*pin*/) {
  static auto& allocators =
      *new std::array<std::optional<at::native::ZeroTensorAllocator>, kMostDevices>;
  static std::array<std::once_flag, kMostDevices> made;
  const c10::DeviceIndex index = existing(device ? device->index() : -1);
  std::call_once(made.at(index), [&] { allocators.at(index).emplace(c10::Device(kType, index)); });
  return at::detail::empty_generic(sizes, &*allocators.at(index),
                                   c10::DispatchKeySet({kKey, c10::DispatchKey::ZeroTensor}),
                                   c10::dtype_or_default(dtype), std::nullopt);
}

const Tensor& resize(const Tensor& self, at::IntArrayRef sizes,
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

Tensor& set_storage(Tensor& self, c10::Storage storage, int64_t offset, at::IntArrayRef sizes,
                    at::IntArrayRef strides) {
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
Tensor lazy_clone(const Tensor& self) {
  const c10::DeviceGuard guard(self.device());
  const size_t bytes = self.storage().nbytes();
  c10::Storage storage(c10::Storage::use_byte_size_t(), bytes,
                       device_memory().clone(self.storage().data(), bytes), &device_memory(), true);
  Tensor clone = self.new_empty({0});
  return set_storage(clone, std::move(storage), self.storage_offset(), self.sizes(),
                     self.strides());
}

/// Whether `self.data = from` may change a tensor's device in place, as it may between the CPU and
/// CUDA. If not, `Module.to` makes new parameters, and so unties those that layers share.
bool can_take_data(const Tensor& self, const Tensor& from) {
  const auto is_plain = [](const Tensor& tensor) {
    return tensor.key_set().has(c10::DispatchKey::Dense) &&
           (tensor.is_cpu() || tensor.is_cuda() || is_on_vk(tensor));
  };
  return is_plain(self) && is_plain(from);
}

Tensor& clear_storage(Tensor& self) {
  return set_storage(self, self.new_empty({0}).storage(), 0, {0}, {});
}

at::Scalar item(const Tensor& tensor) { return download(tensor).item(); }

void record_stream(Tensor& /*self*/, c10::Stream /*stream*/) {}

/// Their CPU kernels read only metadata. PyTorch builds every other view from these.
constexpr std::array kViews{"as_strided",         "view",
                            "_reshape_alias",     "unfold",
                            "view_as_real",       "view_as_complex",
                            "is_set_to",          "set_.source_Tensor",
                            "set_.source_Storage"};

void run_cpu_kernel(const c10::OperatorHandle& handle, torch::jit::Stack* stack) {
  handle.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
}

}  // namespace

void resize_storage(const c10::Storage& storage, size_t bytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  const c10::DeviceGuard guard(storage.device());
  c10::DataPtr data = device_memory().allocate(bytes);
  if (const size_t kept = std::min(bytes, storage.nbytes()); kept != 0) {
    device_memory().copy_data(data.get(), storage.data(), kept);
  }
  storage.set_data_ptr(std::move(data));
  storage.set_nbytes(bytes);
}

void register_storage() {
  torch::Library& aten = new_library("aten");
  aten.impl("empty.memory_format", TORCH_FN(empty));
  aten.impl("empty_strided", TORCH_FN(empty_strided));
  aten.impl("_efficientzerotensor", TORCH_FN(zero_tensor));
  aten.impl("resize_", TORCH_FN(resize));
  aten.impl("set_", TORCH_FN(clear_storage));
  aten.impl("set_.source_Storage_storage_offset", TORCH_FN(set_storage));
  aten.impl("_lazy_clone", TORCH_FN(lazy_clone));
  aten.impl("_has_compatible_shallow_copy_type", TORCH_FN(can_take_data));
  aten.impl("_local_scalar_dense", TORCH_FN(item));
  aten.impl("record_stream", TORCH_FN(record_stream));
  for (const char* name : kViews) {
    aten.impl(name, torch::CppFunction::makeFromBoxedFunction<run_cpu_kernel>());
  }
}

}  // namespace strew::bridge::vk
