#pragma once

#include <cuda.h>

#include <string>

#include "backend/cuda/runtime/library.h"

#define STREW_DRIVER_FUNCTIONS(X) \
  X(cuCtxGetCurrent)              \
  X(cuCtxGetDevice)               \
  X(cuCtxPopCurrent)              \
  X(cuCtxPushCurrent)             \
  X(cuCtxSynchronize)             \
  X(cuDeviceGet)                  \
  X(cuDeviceGetAttribute)         \
  X(cuDeviceGetCount)             \
  X(cuDeviceGetName)              \
  X(cuDevicePrimaryCtxRetain)     \
  X(cuDriverGetVersion)           \
  X(cuEventCreate)                \
  X(cuEventDestroy)               \
  X(cuEventRecord)                \
  X(cuEventSynchronize)           \
  X(cuGetErrorString)             \
  X(cuInit)                       \
  X(cuKernelGetAttribute)         \
  X(cuKernelGetFunction)          \
  X(cuKernelSetAttribute)         \
  X(cuLaunchKernelEx)             \
  X(cuLibraryGetKernel)           \
  X(cuLibraryLoadData)            \
  X(cuMemAlloc)                   \
  X(cuMemAllocFromPoolAsync)      \
  X(cuMemFree)                    \
  X(cuMemFreeAsync)               \
  X(cuMemHostAlloc)               \
  X(cuMemPoolCreate)              \
  X(cuMemPoolSetAttribute)        \
  X(cuMemcpyAsync)                \
  X(cuMemsetD8Async)              \
  X(cuOccupancyMaxActiveClusters) \
  X(cuStreamCreate)               \
  X(cuStreamDestroy)              \
  X(cuStreamIsCapturing)          \
  X(cuStreamSynchronize)          \
  X(cuThreadExchangeStreamCaptureMode)

namespace strew::cuda {

/// The CUDA driver's API.
struct Driver {
  /// Loads and starts the driver, but no context. Throws `DeviceError` if there is no driver or
  /// GPU, or in the child of a process that has started it.
  static const Driver& get();

  /// Throws `DeviceError` unless `result` is success.
  void check(CUresult result, const char* doing) const;

  int major_version() const { return version / 1000; }
  std::string name() const;
  bool is_inherited() const;
  bool is_capturing(CUstream stream) const;

  STREW_DRIVER_FUNCTIONS(STREW_DECLARE)
  /// Bound by hand, since CUDA 13's header renames it to a version that drivers before 12.8 lack.
  STREW_DECLARE(cuEventElapsedTime)
  int version = 0;
  int device_count = 0;
  int generation = 0;
};

inline CUdeviceptr device_pointer(const void* address) {
  return reinterpret_cast<CUdeviceptr>(address);
}

}  // namespace strew::cuda
