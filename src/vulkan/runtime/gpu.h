#pragma once

#include "gpu/started.h"
#include "plan/bad_index_record.h"
#include "vulkan/runtime/transfers.h"

namespace strew::vulkan {

/// One device and all that strew keeps for it.
class Gpu : public gpu::Started<Gpu> {
 public:
  /// Starts the device if need be, for as long as the process lasts. Throws `DeviceError` if there
  /// is none.
  static Gpu& of(Device device);

  /// A start of its own, which `of` knows nothing about.
  Gpu(Device device, const Hardware& hardware);
  ~Gpu();

  Context& context() { return context_; }
  Pipelines& pipelines() { return pipelines_; }
  Timeline& timeline() { return timeline_; }
  Memory& memory() { return memory_; }
  Transfers& transfers() { return transfers_; }
  BadIndexRecord& bad_index() { return bad_index_; }
  /// Where kernels find the `BadIndex`.
  uint64_t record_address() const { return record_.address(); }

  /// As `Queue::launch`.
  void launch(const KernelId& kernel, int64_t workgroups, std::span<const std::byte> arguments,
              std::span<const std::byte> walk);
  /// Waits for all work, then throws the device's `IndexError`, if it has one.
  void synchronize();

 private:
  Context context_;
  Buffer record_;
  BadIndexRecord bad_index_;
  Pipelines pipelines_;
  Timeline timeline_;
  Memory memory_;
  Transfers transfers_;
};

}  // namespace strew::vulkan
