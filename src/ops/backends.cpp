// The list of backends, and the public functions that only forward to one.
#include "ops/backends.h"

#include <utility>

#include "cpu/backend.h"
#include "cuda/backend.h"
#include "vulkan/backend.h"

namespace strew {
namespace {

constexpr std::array kKinds{DeviceKind::Cpu, DeviceKind::Cuda, DeviceKind::Vulkan};

Backend* find_backend(DeviceKind kind) {
  if (kind == DeviceKind::Cpu) return &cpu::backend();
  return kind == DeviceKind::Cuda ? cuda::backend() : vulkan::backend();
}

const char* why_left_out(DeviceKind kind) {
  return kind == DeviceKind::Cuda ? "strew was built without the CUDA headers" : vulkan::kLeftOut;
}

}  // namespace

Backend& backend_of(Device device) {
  Backend* backend = find_backend(device.kind);
  if (backend == nullptr) {
    fail<DeviceError>("{} is unavailable: {}", device, why_left_out(device.kind));
  }
  return *backend;
}

std::vector<Device> devices() {
  std::vector<Device> found;
  for (const DeviceKind kind : kKinds) {
    Backend* backend = find_backend(kind);
    const int count = backend != nullptr ? backend->device_count() : 0;
    for (int index = 0; index < count; ++index) found.push_back({kind, index});
  }
  return found;
}

void synchronize() {
  for (const DeviceKind kind : kKinds) {
    if (Backend* backend = find_backend(kind)) backend->synchronize();
  }
}

Stream Stream::create(Device device) {
  std::shared_ptr<void> owner = backend_of(device).create_stream(device);
  Stream stream(device, owner.get());
  stream.owner_ = std::move(owner);
  return stream;
}

void Stream::synchronize() const { backend_of(*this).synchronize(*this); }

void detail::raise_bad_index(const Stream& stream) {
  if (Backend* backend = find_backend(stream.device().kind)) backend->raise_bad_index(stream);
}

detail::BackendStatus detail::status_of(DeviceKind kind) {
  Backend* backend = find_backend(kind);
  return backend != nullptr ? backend->status() : BackendStatus{false, why_left_out(kind)};
}

std::string detail::describe(Device device) { return backend_of(device).describe(device); }

}  // namespace strew
