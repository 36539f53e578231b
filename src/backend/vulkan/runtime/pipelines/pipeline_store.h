#pragma once

#include <optional>

#include "backend/vulkan/runtime/device/context.h"
#include "core/disk_cache.h"

namespace strew::vulkan {

/// The driver's cache of compiled pipelines, kept between processes as one entry on disk for each
/// device, driver and set of modules. One thread at a time may use it.
class PipelineStore {
 public:
  /// An entry that outgrows this starts again from nothing, since every process reads all of it.
  static constexpr size_t kMostEntryBytes = 32 << 20;

  explicit PipelineStore(Context& context);

  VkPipelineCache handle() const { return cache_.get(); }
  /// Writes the entry if it has changed. Like the disk cache, it never fails.
  void save();

 private:
  size_t size() const;

  Context& context_;
  std::string key_;
  std::optional<DiskCache> disk_;
  Owned<VkPipelineCache> cache_;
  size_t saved_bytes_;
};

}  // namespace strew::vulkan
