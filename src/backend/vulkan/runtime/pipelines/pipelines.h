#pragma once

#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "backend/vulkan/runtime/pipelines/pipeline_store.h"

namespace strew::vulkan {

/// A batch shares those that it runs, so one may be dropped from the table at any time.
using Pipeline = std::shared_ptr<std::remove_pointer_t<VkPipeline>>;

/// The most recently used pipelines of one device, all with one layout: two uniform blocks and a
/// push constant.
class Pipelines {
 public:
  explicit Pipelines(Context& context);

  VkDescriptorSetLayout set_layout() const { return set_layout_.get(); }
  VkPipelineLayout layout() const { return layout_.get(); }

  /// Builds the pipeline if need be. Other threads' warm calls do not wait for that.
  Pipeline find(const KernelId& kernel);
  /// Keeps what has been built for later processes.
  void save();

 private:
  struct Hash {
    size_t operator()(const KernelId& kernel) const;
  };

  struct Entry {
    Entry(Pipeline built, uint64_t now) : pipeline(std::move(built)), used(now) {}

    Pipeline pipeline;
    /// How many had been built when it was last used.
    std::atomic<uint64_t> used;
  };

  Pipeline find_built(const KernelId& kernel);
  Owned<VkShaderModule> module_of(const KernelId& kernel);
  Owned<VkPipeline> build(const KernelId& kernel);

  Context& context_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  std::mutex building_mutex_;
  PipelineStore store_;
  std::shared_mutex table_mutex_;
  std::unordered_map<KernelId, Entry, Hash> table_;
  uint64_t built_ = 0;
};

}  // namespace strew::vulkan
