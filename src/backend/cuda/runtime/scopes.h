// Changes to the calling thread's CUDA state, undone on leaving a scope.
#pragma once

#include <optional>

#include "backend/cuda/runtime/driver.h"

namespace strew::cuda {

/// Makes a context current. It never throws: if that fails, so does the next call to the driver.
class InContext {
 public:
  /// The current one stays if it is a context of the device `stays_on`.
  InContext(const Driver& driver, CUcontext context, std::optional<CUdevice> stays_on = {})
      : driver_(driver) {
    CUcontext current = nullptr;
    driver.cuCtxGetCurrent(&current);
    if (current == context) return;
    CUdevice device = 0;
    if (stays_on && driver.cuCtxGetDevice(&device) == CUDA_SUCCESS && device == *stays_on) return;
    pushed_ = driver.cuCtxPushCurrent(context) == CUDA_SUCCESS;
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    CUcontext popped = nullptr;
    if (pushed_) driver_.cuCtxPopCurrent(&popped);
  }

  bool has_changed() const { return pushed_; }

 private:
  const Driver& driver_;
  bool pushed_ = false;
};

/// Allows set-up that is no part of any stream's work, which would otherwise break a graph capture.
class OutsideCapture {
 public:
  explicit OutsideCapture(const Driver& driver) : driver_(driver) { exchange(); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { exchange(); }

 private:
  void exchange() { driver_.cuThreadExchangeStreamCaptureMode(&mode_); }

  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace strew::cuda
