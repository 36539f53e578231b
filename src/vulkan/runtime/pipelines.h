#pragma once

#include <mutex>
#include <shared_mutex>
#include <unordered_map>
#include <vector>

#include "vulkan/runtime/pipeline_store.h"

namespace strew::vulkan {

/// The pipelines of one device, all with one layout: two uniform blocks and a push constant. None
/// is ever dropped; their number is bounded by the constants, which no extent is part of.
class Pipelines {
 public:
  explicit Pipelines(Context& context);

  VkDescriptorSetLayout set_layout() const { return set_layout_.get(); }
  VkPipelineLayout layout() const { return layout_.get(); }

  /// Builds the pipeline if need be. Other threads' warm calls do not wait for that.
  VkPipeline find(const KernelId& kernel);
  /// Keeps what has been built for later processes.
  void save();

 private:
  struct Hash {
    size_t operator()(const KernelId& kernel) const;
  };

  VkShaderModule module_of(const KernelId& kernel);
  Owned<VkPipeline> build(const KernelId& kernel);

  Context& context_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  std::mutex building_mutex_;
  PipelineStore store_;
  /// In the order of `modules()`, and null until needed.
  std::vector<Owned<VkShaderModule>> modules_;
  std::shared_mutex table_mutex_;
  std::unordered_map<KernelId, Owned<VkPipeline>, Hash> table_;
};

}  // namespace strew::vulkan
