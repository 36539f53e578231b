/// @file
/// The memory and events of Vulkan devices. Whatever takes a device throws `DeviceError` for one
/// that is absent or of another kind, and all but `is_emulation` and `properties` start it if need
/// be.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "strew/stream.h"

namespace strew::vulkan {

/// Unlike `strew::devices()`, this loads no other backend's driver.
STREW_API int device_count();

/// Whether it only emulates a GPU on the CPU, as lavapipe does.
STREW_API bool is_emulation(Device device);

struct Properties {
  std::string name;
  /// The bytes of the memory that tensors live in.
  int64_t total_memory = 0;
  /// A guess, unless the driver tells.
  int multiprocessors = 0;
  int subgroup_size = 0;
  int shared_bytes = 0;
  bool has_float64 = false;
  /// Whether they are multiplied as cooperative matrices.
  bool has_float16_matrices = false;
  bool has_bfloat16_matrices = false;
  bool has_unified_memory = false;
};

/// Starts the device, since the probe may correct what its driver claims.
STREW_API Properties properties(Device device);

/// The bytes that this process can still have from the driver, which does not count strew's cache.
/// If the driver does not tell, it is all that strew does not hold.
STREW_API int64_t free_memory(Device device);

/// Whether it has done all its work. Does not wait, but sends that work on its way.
STREW_API bool is_idle(Device device);

/// In bytes, for tensors and scratch together.
struct MemoryStats {
  /// In use, with each allocation rounded up to 256 bytes.
  int64_t allocated = 0;
  /// Held from the driver: what is in use, and the cache.
  int64_t reserved = 0;
  int64_t peak_allocated = 0;
  int64_t peak_reserved = 0;
  /// The device's limit for one tensor, however much memory is free.
  int64_t largest_allocation = 0;
};

STREW_API MemoryStats memory_stats(Device device);
/// Starts the peaks again from the present values.
STREW_API void reset_peaks(Device device);
/// Returns to the driver each cached block that no tensor lives in. May wait for the device.
STREW_API void release_cache(Device device);

/// A point in a device's work. Copies name the same point, and any thread may use one.
class STREW_API Event {
 public:
  /// The point after all that has been queued on `stream`. Does not wait.
  explicit Event(const Stream& stream);

  /// Whether the device has passed it. Does not wait, but sends the work before it on its way.
  bool is_done() const;
  /// Waits until the device has, then throws what `Stream::synchronize` would.
  void synchronize() const;
  /// The time between two events of one device, by its clock. Waits for both. Throws
  /// `UnsupportedError` if the device has no clock.
  double seconds_since(const Event& start) const;

 private:
  Device device_;
  std::shared_ptr<const void> mark_;
};

}  // namespace strew::vulkan
