// The current device, streams and events. All the streams of a device share one order, so a stream
// is only a name.
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "strew/detail/host.h"
#include "strew/vulkan.h"
#include "vk/vk.h"

namespace strew::bridge::vk {
namespace {

/// The first call loads the drivers.
c10::DeviceIndex device_count() {
  static const int count = vulkan::device_count();
  return count;
}

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return kType; }
  c10::DeviceIndex deviceCount() const noexcept override { return device_count(); }

  c10::Device getDevice() const override { return {kType, current_index}; }
  void setDevice(c10::Device device) const override { current_index = existing(device.index()); }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    current_index = device.index();
  }
  c10::Device exchangeDevice(c10::Device device) const override {
    return {kType, std::exchange(current_index, existing(device.index()))};
  }
  void synchronizeDevice(c10::DeviceIndex index) const override {
    translating([&] { current_stream({kType, existing(index)}).synchronize(); });
  }

  c10::Stream getStream(c10::Device device) const override {
    return stream_on(device, current_id(device));
  }
  c10::Stream getDefaultStream(c10::Device device) const override { return stream_on(device, 0); }
  c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
    static std::atomic<c10::StreamId> newest;
    return stream_on(device, ++newest);
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool /*urgent*/) const override {
    return getNewStream(device, 0);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    return stream_on(stream.device(), std::exchange(current_id(stream.device()), stream.id()));
  }
  bool queryStream(const c10::Stream& stream) const override {
    return vulkan::is_idle(device_of(stream.device()));
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    synchronizeDevice(stream.device_index());
  }

  void record(void** event, const c10::Stream& stream, c10::DeviceIndex index,
              c10::EventFlag /*flag*/) const override {
    TORCH_CHECK(index < 0 || index == stream.device_index(), "an event of vk:", int{index},
                " cannot be recorded on ", stream.device());
    auto* mark = new Mark{vulkan::Event(Stream(device_of(stream.device()))), stream.device()};
    destroyEvent(std::exchange(*event, mark), index);
  }
  void destroyEvent(void* event, c10::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<Mark*>(event);
  }
  /// One device cannot wait for another, so the host does.
  void block(void* event, const c10::Stream& stream) const override {
    if (event != nullptr && mark_of(event).device != stream.device()) synchronizeEvent(event);
  }
  bool queryEvent(void* event) const override {
    return event == nullptr || mark_of(event).event.is_done();
  }
  void synchronizeEvent(void* event) const override {
    if (event != nullptr) translating([&] { mark_of(event).event.synchronize(); });
  }
  double elapsedTime(void* start, void* end, c10::DeviceIndex /*index*/) const override {
    TORCH_CHECK(start != nullptr && end != nullptr, "both events must have been recorded");
    return mark_of(end).event.seconds_since(mark_of(start).event) * 1e3;
  }

 private:
  struct Mark {
    vulkan::Event event;
    c10::Device device;
  };

  static const Mark& mark_of(void* event) { return *static_cast<const Mark*>(event); }

  static c10::Stream stream_on(c10::Device device, c10::StreamId id) {
    return c10::Stream(c10::Stream::UNSAFE, {kType, existing(device.index())}, id);
  }
  static c10::StreamId& current_id(c10::Device device) {
    thread_local std::array<c10::StreamId, kMostDevices> ids{};
    return ids[existing(device.index())];
  }
};

/// What PyTorch asks of an accelerator outside its dispatcher.
class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return device_count() > 0; }
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }

  c10::DeviceIndex deviceCount() const override { return device_count(); }
  c10::DeviceIndex getCurrentDevice() const override { return current_index; }
  void setCurrentDevice(c10::DeviceIndex index) const override { exchangeDevice(index); }
  c10::DeviceIndex exchangeDevice(c10::DeviceIndex index) const override {
    return std::exchange(current_index, existing(index));
  }
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex index) const override {
    return exchangeDevice(index);
  }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex index) const override {
    return default_generator(existing(index));
  }
  at::Generator getNewGenerator(c10::DeviceIndex index) const override {
    return new_generator(index < 0 ? current_index : index);
  }

  c10::Allocator* getPinnedMemoryAllocator() const override { return &pinned_memory(); }
  // Beside a CUDA device, PyTorch gives `pin_memory=True` CUDA's memory, and then asks here.
  bool isPinnedPtr(const void* data) const override {
    return is_pinned(data) || at::globalContext().isPinnedPtr(data, at::kCUDA);
  }

  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override {
    resize_storage(storage, bytes);
  }
};

}  // namespace

c10::DeviceIndex existing(c10::DeviceIndex index) {
  if (index < 0) index = current_index;
  TORCH_CHECK(index < device_count(), "vk:", int{index}, " does not exist; this machine has ",
              int{device_count()}, " usable Vulkan devices (",
              detail::status_of(DeviceKind::Vulkan).detail, ")");
  return index;
}

void register_device() {
  c10::impl::registerDeviceGuard(kType, new Guard);
  c10::SetAllocator(kType, &device_memory());
  at::RegisterPrivateUse1HooksInterface(new Hooks);
}

}  // namespace strew::bridge::vk
