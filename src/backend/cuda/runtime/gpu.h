#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backend/cuda/runtime/compiler.h"
#include "backend/cuda/runtime/kernel_cache.h"
#include "backend/cuda/runtime/scopes.h"
#include "backend/gpu/runtime/bad_index_records.h"
#include "backend/gpu/runtime/started.h"

namespace strew::cuda {

/// One device. What strew makes on it lives in the primary context, which PyTorch and the CUDA
/// runtime use too. Once started it lasts as long as the process.
class Gpu : public gpu::Started<Gpu> {
 public:
  struct Census {
    std::vector<Device> usable;
    /// A clause for each of the others, which starts with "; ".
    std::string left_out;
  };

  /// Starts the device if need be. Throws `DeviceError` if there is none.
  static Gpu& of(Device device);
  /// These three start no context.
  static std::string describe(Device device);
  static Census census();
  static const Compiler& compiler();
  /// All devices share them, since a value may reach the host through another than its own. Null
  /// until this process has started one.
  static BadIndexRecords* bad_indices();

  const Driver& driver() const { return driver_; }
  const Limits& limits() const { return limits_; }
  /// Makes the primary context current.
  InContext enter() const { return {driver_, context_}; }
  /// The same, unless `stream` stands for a default stream of another context on this device.
  InContext enter(CUstream stream) const;
  CUkernel find(const KernelId& kernel) { return kernels_.find(kernel); }

  /// Waits for every stream of the primary context, and of the current one.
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
  void* allocate_at_once(size_t bytes) const;
  void free_at_once(void* memory) const noexcept;

  const Driver& driver_;
  int index_;
  CUdevice handle_;
  Limits limits_;
  CUcontext context_;
  KernelCache kernels_;
  /// A virtual GPU may have none.
  bool has_pools_;
  std::once_flag pool_once_;
  CUmemoryPool pool_ = nullptr;
};

}  // namespace strew::cuda
