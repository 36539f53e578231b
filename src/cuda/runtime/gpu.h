#pragma once

#include <memory>
#include <mutex>

#include "cuda/runtime/kernel_cache.h"
#include "cuda/runtime/scopes.h"
#include "gpu/started.h"
#include "plan/bad_index_record.h"

namespace strew::cuda {

/// One device, in the primary context that PyTorch and the CUDA runtime use too. Once started it
/// lasts as long as the process.
class Gpu : public gpu::Started<Gpu> {
 public:
  /// Starts the device if need be. Throws `DeviceError` if there is none.
  static Gpu& of(Device device);
  /// Starts no context.
  static std::string describe(Device device);

  const Driver& driver() const { return driver_; }
  const Limits& limits() const { return limits_; }
  BadIndexRecord& bad_index() { return bad_index_; }
  InContext enter() const { return {driver_, context_}; }
  /// Call it inside `enter`.
  CUfunction function(const KernelId& kernel) { return kernels_.find(kernel); }

  /// Waits for every stream.
  void wait() const;

  /// These two return null if there is no room.
  std::shared_ptr<void> create_storage(size_t bytes) const;
  void* allocate_ordered(size_t bytes, CUstream stream);
  void free_ordered(void* memory, CUstream stream) const noexcept;
  std::shared_ptr<void> create_stream() const;

 private:
  Gpu(const Driver& driver, int index, CUdevice handle, CUcontext context);

  static Gpu* start(const Driver& driver, Device device);
  void create_pool();

  const Driver& driver_;
  int index_;
  Limits limits_;
  CUcontext context_;
  BadIndexRecord bad_index_;
  KernelCache kernels_;
  std::once_flag pool_once_;
  CUmemoryPool pool_ = nullptr;
};

}  // namespace strew::cuda
