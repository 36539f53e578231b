#pragma once

#include <nvrtc.h>

#include <climits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/cuda/runtime/kernel_id.h"
#include "backend/cuda/runtime/library.h"
#include "core/disk_cache.h"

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

struct Source {
  /// As `#include` spells it.
  const char* path;
  const char* text;
};

/// Every file that kernels are made of, embedded by cmake/embed_sources.cmake.
std::span<const Source> kernel_sources();

struct Binary {
  std::string symbol;
  /// Machine code, or PTX for a GPU that is newer than the compiler.
  std::string image;
};

/// NVRTC, behind the disk cache. It needs no GPU, and any thread may use it.
class Compiler {
 public:
  /// Of the NVRTCs no newer than CUDA `newest_major`, the first found that serves the most of these
  /// architectures. Throws `DeviceError` if there is none.
  static std::unique_ptr<Compiler> find(int newest_major, const std::vector<int>& architectures);

  std::string name() const { return name_; }
  /// Why it cannot compile for a GPU of `architecture`, if it cannot.
  std::optional<std::string> obstacle(int architecture) const;

  /// For a GPU of `architecture`, with no instruction newer than those of `newest`.
  Binary build(const KernelId& kernel, int architecture, int newest = INT_MAX) const;

 private:
  explicit Compiler(void* library);

  std::string target_for(int architecture, int newest) const;
  Binary compile(const KernelId& kernel, const std::string& target) const;
  void check(nvrtcResult result) const;

  STREW_NVRTC_FUNCTIONS(STREW_DECLARE)
  std::string name_;
  /// Those that both it and strew support, in ascending order.
  std::vector<int> architectures_;
  /// Changes with the compiler, its options and any source.
  std::string fingerprint_;
  std::optional<DiskCache> cache_;
};

}  // namespace strew::cuda
