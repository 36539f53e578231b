#pragma once

#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "cuda/queue.h"
#include "cuda/runtime/driver.h"

namespace strew::cuda {

/// The kernels loaded on one device. None is ever unloaded, since a graph may replay it; their
/// number is bounded by the template arguments, which no extent is part of.
class KernelCache {
 public:
  /// `architecture` is the device's own, whatever `limits` are capped to.
  KernelCache(const Limits& limits, int architecture)
      : limits_(limits), architecture_(architecture) {}

  /// Compiles and loads the kernel if need be, with the device's context current. Other threads'
  /// warm calls do not wait for that.
  CUfunction find(const KernelId& kernel);

 private:
  struct Hash {
    size_t operator()(const KernelId& kernel) const;
  };

  const Limits& limits_;
  int architecture_;
  std::shared_mutex table_mutex_;
  std::unordered_map<KernelId, CUfunction, Hash> table_;
  std::mutex loading_mutex_;
};

}  // namespace strew::cuda
