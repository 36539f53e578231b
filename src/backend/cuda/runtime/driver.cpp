#include "backend/cuda/runtime/driver.h"

#include "core/fork.h"

namespace strew::cuda {
namespace {

constexpr int kOldestVersion = 12000;

struct LoadedDriver : Driver {
  LoadedDriver() {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    if (library == nullptr) {
      fail<DeviceError>(
          "CUDA is unavailable: no NVIDIA driver is installed ({}); an NVIDIA GPU needs one for "
          "CUDA 12 or newer",
          dlerror());
    }
    STREW_DRIVER_FUNCTIONS(STREW_BIND)
    bind(cuEventElapsedTime, library, "cuEventElapsedTime");
    generation = fork_generation();
    check(cuInit(0), generation == 0 ? "starting the driver" : "starting the driver after a fork");
    check(cuDriverGetVersion(&version), "asking the driver's version");
    if (version < kOldestVersion) {
      fail<DeviceError>("CUDA is unavailable: found {}, but strew needs 12.0 or newer", name());
    }
    check(cuDeviceGetCount(&device_count), "counting the GPUs");
  }
};

}  // namespace

const Driver& Driver::get() {
  static const LoadedDriver driver;
  if (driver.is_inherited()) {
    fail<DeviceError>(
        "CUDA is unavailable: this process was forked from one that had started it; "
        "start workers with spawn instead of fork");
  }
  return driver;
}

void Driver::check(CUresult result, const char* doing) const {
  if (result == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  cuGetErrorString(result, &reason);
  fail<DeviceError>("CUDA error {} while {}: {}", static_cast<int>(result), doing,
                    reason != nullptr ? reason : "unknown");
}

std::string Driver::name() const {
  return fmt::format("driver for CUDA {}.{}", major_version(), version % 1000 / 10);
}

bool Driver::is_inherited() const { return generation != fork_generation(); }

bool Driver::is_capturing(CUstream stream) const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  check(cuStreamIsCapturing(stream, &status), "asking about a stream");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace strew::cuda
