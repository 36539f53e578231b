#pragma once

#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "backend/cuda/runtime/driver.h"
#include "backend/cuda/runtime/kernel_id.h"
#include "backend/cuda/strategies.h"

namespace strew::cuda {

/// The kernels of one device, for all its contexts. None is ever unloaded, since a graph may replay
/// it; their number is bounded by the template arguments, which no extent is part of.
class KernelCache {
 public:
  /// `architecture` is the device's own, whatever `limits` are capped to.
  KernelCache(CUdevice device, const Limits& limits, int architecture)
      : device_(device), limits_(limits), architecture_(architecture) {}

  /// Compiles and loads the kernel if need be. Other threads' warm calls do not wait for that.
  CUkernel find(const KernelId& id);

 private:
  struct Hash {
    size_t operator()(const KernelId& kernel) const;
  };

  CUkernel load(const KernelId& id) const;

  CUdevice device_;
  const Limits& limits_;
  int architecture_;
  std::shared_mutex table_mutex_;
  std::unordered_map<KernelId, CUkernel, Hash> table_;
  std::mutex loading_mutex_;
};

}  // namespace strew::cuda
