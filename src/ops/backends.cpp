// The list of backends, and the public functions that only forward to one.
#include "ops/backends.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace strew {
namespace {

constexpr std::array kKinds{DeviceKind::Cpu, DeviceKind::Cuda, DeviceKind::Vulkan};

const Backend* find_backend(DeviceKind kind) {
  if (kind == DeviceKind::Cpu) return cpu::backend();
  return kind == DeviceKind::Cuda ? cuda::backend() : vulkan::backend();
}

const char* why_left_out(DeviceKind kind) {
  return kind == DeviceKind::Cuda ? cuda::kLeftOut : vulkan::kLeftOut;
}

}  // namespace

const Backend& backend_of(Device device) {
  const Backend* backend = find_backend(device.kind);
  if (backend == nullptr) {
    fail<DeviceError>("{} is unavailable: {}", device, why_left_out(device.kind));
  }
  return *backend;
}

std::vector<Device> devices() {
  std::vector<Device> found;
  for (const DeviceKind kind : kKinds) {
    const Backend* backend = find_backend(kind);
    if (backend != nullptr)
      std::ranges::copy(backend->runtime.devices(), std::back_inserter(found));
  }
  return found;
}

void synchronize() {
  for (const DeviceKind kind : kKinds) {
    if (const Backend* backend = find_backend(kind)) backend->runtime.synchronize();
  }
}

Stream Stream::create(Device device) {
  std::shared_ptr<void> owner = runtime_of(device).create_stream(device);
  Stream stream(device, owner.get());
  stream.owner_ = std::move(owner);
  return stream;
}

void Stream::synchronize() const { runtime_of(*this).synchronize(*this); }

void detail::raise_bad_index(const Stream& stream) {
  const Backend* backend = find_backend(stream.device().kind);
  if (backend != nullptr) backend->runtime.raise_bad_index(stream, Whose::Any);
}

void detail::assert_no_bad_index(const Stream& stream) {
  if (const Backend* backend = find_backend(stream.device().kind))
    backend->runtime.assert_no_bad_index(stream);
}

detail::BackendStatus detail::status_of(DeviceKind kind) {
  const Backend* backend = find_backend(kind);
  return backend != nullptr ? backend->runtime.status() : BackendStatus{false, why_left_out(kind)};
}

std::string detail::describe(Device device) { return runtime_of(device).describe(device); }

}  // namespace strew
