#include "cuda/runtime/event.h"

namespace strew::cuda {

Event::Event(const Gpu& gpu) : gpu_(gpu) {
  const Driver& driver = gpu.driver();
  driver.check(driver.cuEventCreate(&handle_, CU_EVENT_DEFAULT), "creating an event");
}

void Event::record(CUstream stream) {
  const Driver& driver = gpu_.driver();
  driver.check(driver.cuEventRecord(handle_, stream), "recording an event");
}

Event::~Event() {
  if (gpu_.driver().is_inherited()) return;
  const InContext inside = gpu_.enter();
  gpu_.driver().cuEventDestroy(handle_);
}

double Event::seconds_since(const Moment& other) const {
  const Driver& driver = Driver::get();  // Unlike the GPU's, it refuses a forked child.
  const InContext inside = gpu_.enter();
  const OutsideCapture outside(driver);
  CUevent start = static_cast<const Event&>(other).handle_;
  for (CUevent event : {start, handle_}) {
    driver.check(driver.cuEventSynchronize(event), "waiting for an event");
  }
  float milliseconds = 0;
  driver.check(driver.cuEventElapsedTime(&milliseconds, start, handle_), "reading the GPU's clock");
  return milliseconds * 1e-3;
}

}  // namespace strew::cuda
