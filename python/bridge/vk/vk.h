// What the parts of the device "vk" share.
#pragma once

#include <torch/library.h>

#include "strew/detail/math/random.h"
#include "table/table.h"

namespace strew::bridge::vk {

inline constexpr auto kType = c10::DeviceType::PrivateUse1;
inline constexpr auto kKey = c10::DispatchKey::PrivateUse1;
inline constexpr int kMostDevices = std::numeric_limits<c10::DeviceIndex>::max() + 1;

inline thread_local c10::DeviceIndex current_index = 0;
/// Whether this thread is printing a tensor, which is no part of the program's work.
inline thread_local bool is_printing = false;

inline bool is_on_vk(const Tensor& tensor) { return tensor.is_privateuseone(); }

/// `value` with `map` applied to the tensor that it is, or to each tensor that it lists.
template <typename Map>
c10::IValue map_tensors(const c10::IValue& value, const Map& map) {
  if (value.isTensor()) return value.toTensor().defined() ? map(value.toTensor()) : value;
  if (!value.isTensorList() && !value.isOptionalTensorList()) return value;
  c10::impl::GenericList list(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) list.push_back(map_tensors(item, map));
  return list;
}

/// For kernels that last for good.
inline torch::Library& new_library(const char* space, c10::DispatchKey key = kKey) {
  return *new torch::Library(torch::Library::IMPL, space, key, __FILE__, __LINE__);
}

/// `index`, or the current one in place of -1. Throws unless there is such a device.
c10::DeviceIndex existing(c10::DeviceIndex index);
void register_device();
void register_autocast();

c10::Allocator& device_memory();
c10::Allocator& pinned_memory();
bool is_pinned(const void* data);

/// Keeps the bytes that fit. If there is no room, the storage stays as it was.
void resize_storage(const c10::Storage& storage, size_t bytes);
void register_storage();

/// Copies, and leaves a lazy negation as it is. One tensor is on "vk", and the other on the same
/// device or the CPU. To be cast or conjugated on the way, both must be aligned.
void transfer(const Tensor& dst, const Tensor& src);
/// A copy on the CPU, with no gaps but with the same order of dimensions, repeats and lazy flags.
Tensor download(const Tensor& tensor);

at::Generator& default_generator(c10::DeviceIndex index);
at::Generator new_generator(c10::DeviceIndex index);
/// For one call on `device`, from the given generator, which may be the CPU's, or the default one.
math::RandomKey next_key(std::optional<at::Generator> given, c10::Device device);
/// The given generator if it is the CPU's, and otherwise a new one that the next key seeds.
at::Generator host_generator(const std::optional<at::Generator>& given, c10::Device device);

/// Runs a call on the CPU, if the policy allows. `cause` completes "... does not run on vk".
void fall_back_for(const std::string& cause, const c10::OperatorHandle& handle,
                   torch::jit::Stack& stack);
void visit_fallbacks(TallyVisitor visit);
/// For every operator that has no kernel by now.
void register_fallbacks();

}  // namespace strew::bridge::vk
