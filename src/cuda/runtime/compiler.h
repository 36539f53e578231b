#pragma once

#include <nvrtc.h>

#include <climits>
#include <optional>
#include <string>

#include "core/disk_cache.h"
#include "cuda/queue.h"
#include "cuda/runtime/library.h"

#define STREW_NVRTC_FUNCTIONS(X) \
  X(nvrtcAddNameExpression)      \
  X(nvrtcCompileProgram)         \
  X(nvrtcCreateProgram)          \
  X(nvrtcDestroyProgram)         \
  X(nvrtcGetCUBIN)               \
  X(nvrtcGetCUBINSize)           \
  X(nvrtcGetErrorString)         \
  X(nvrtcGetLoweredName)         \
  X(nvrtcGetNumSupportedArchs)   \
  X(nvrtcGetPTX)                 \
  X(nvrtcGetPTXSize)             \
  X(nvrtcGetProgramLog)          \
  X(nvrtcGetProgramLogSize)      \
  X(nvrtcGetSupportedArchs)      \
  X(nvrtcVersion)

namespace strew::cuda {

struct Binary {
  std::string symbol;
  /// Machine code, or PTX for a GPU that is newer than the compiler.
  std::string image;
};

/// NVRTC, behind the disk cache. It needs no GPU, and any thread may use it.
class Compiler {
 public:
  /// Loads the first NVRTC found that is no newer than CUDA `newest_major`, or throws
  /// `DeviceError`. Once one is loaded, it stays.
  static const Compiler& get(int newest_major);

  std::string name() const { return name_; }

  /// For a GPU of `architecture`, with no instruction newer than those of `newest`.
  Binary build(const KernelId& kernel, int architecture, int newest = INT_MAX) const;

 private:
  explicit Compiler(int newest_major);

  std::string target_for(int architecture, int newest) const;
  Binary compile(const KernelId& kernel, const std::string& target) const;
  void check(nvrtcResult result) const;

  STREW_NVRTC_FUNCTIONS(STREW_DECLARE)
  std::string name_;
  /// Changes with the compiler, its options and any source.
  std::string fingerprint_;
  std::optional<DiskCache> cache_;
};

}  // namespace strew::cuda
