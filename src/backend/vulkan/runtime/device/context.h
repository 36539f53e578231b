#pragma once

#include <atomic>
#include <memory>

#include "backend/vulkan/runtime/device/hardware.h"

namespace strew::vulkan {

template <typename Handle>
struct Destroy {
  using Function = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  void operator()(Handle handle) const { function(device, handle, nullptr); }

  VkDevice device;
  Function function;
};

/// An object of a `Context`, which must outlive it.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle>>;

/// A started device: its handle, its one queue and its functions.
class Context {
 public:
  Context(Device device, Hardware hardware);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  Device device() const { return device_; }
  const Hardware& hardware() const { return hardware_; }
  VkDevice handle() const { return handle_; }
  VkQueue queue() const { return queue_; }

  /// Throws `MemoryError` or `DeviceError` for any result but success.
  void check(VkResult result, const char* doing);
  /// The same where a failure leaves queued work undone, so that the device counts as lost.
  void check_vital(VkResult result);
  /// Throws `DeviceError` if the device was ever lost.
  void check_not_lost() const;

  /// Calls one of Vulkan's pairs of functions that create and destroy.
  template <typename Handle, typename Info>
  Owned<Handle> create(VkResult(VKAPI_PTR* function)(VkDevice, const Info*,
                                                     const VkAllocationCallbacks*, Handle*),
                       typename Destroy<Handle>::Function destroy, const Info& info,
                       const char* doing) {
    Handle made = VK_NULL_HANDLE;
    check(function(handle_, &info, nullptr, &made), doing);
    return {made, {handle_, destroy}};
  }

  /// Every call on the device goes through this table, so a test can make one fail.
  VolkDeviceTable vk{};

 private:
  Device device_;
  Hardware hardware_;
  VkDevice handle_;
  VkQueue queue_ = VK_NULL_HANDLE;
  std::atomic<VkResult> loss_ = VK_SUCCESS;
};

}  // namespace strew::vulkan
