#pragma once

#include "backend/gpu/runtime/bad_index_records.h"
#include "backend/gpu/runtime/started.h"
#include "backend/vulkan/runtime/memory/transfers.h"

namespace strew::vulkan {

/// One device and all that strew keeps for it.
class Gpu : public gpu::Started<Gpu> {
 public:
  /// Starts the device if need be, for as long as the process lasts. Throws `DeviceError` if there
  /// is none, or if it fails the probe.
  static Gpu& of(Device device);

  /// A start of its own, which `of` knows nothing about.
  Gpu(Device device, const Hardware& hardware);
  ~Gpu();

  Context& context() { return context_; }
  Pipelines& pipelines() { return pipelines_; }
  Timeline& timeline() { return timeline_; }
  Memory& memory() { return memory_; }
  Transfers& transfers() { return transfers_; }
  BadIndexRecords& bad_indices() { return bad_indices_; }
  /// Where the caller's kernels find their `BadIndex`.
  BadIndex* open_record(detail::Caller caller) {
    return reinterpret_cast<BadIndex*>(records_.address()) + bad_indices_.open(caller);
  }

  /// As `Queue::launch`.
  void launch(const gpu::Launch& launch);
  /// Waits for all work, then throws any `IndexError` that is due to the caller.
  void synchronize(detail::Caller caller, Whose whose);
  /// The same, but it waits only if there is one.
  void raise_bad_index(detail::Caller caller, Whose whose);

 private:
  Context context_;
  Buffer records_;
  BadIndexRecords bad_indices_;
  Pipelines pipelines_;
  Timeline timeline_;
  Memory memory_;
  Transfers transfers_;
};

}  // namespace strew::vulkan
