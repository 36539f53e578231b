#include "backend/vulkan/runtime/pipelines/pipelines.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "backend/vulkan/runtime/pipelines/modules.h"
#include "backend/vulkan/runtime/pipelines/prune.h"
#include "profile/recording.h"

namespace strew::vulkan {
namespace {

// A module ignores the constants that it does not declare.
constexpr auto kConstants = [] {
  std::array<VkSpecializationMapEntry, KernelId{}.constants.size()> entries{};
  for (uint32_t id = 0; id < entries.size(); ++id) entries[id] = {id, 4 * id, 4};
  return entries;
}();

Owned<VkDescriptorSetLayout> create_set_layout(Context& context) {
  constexpr auto kType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC;
  const std::array<VkDescriptorSetLayoutBinding, 2> bindings{
      {{0, kType, 1, VK_SHADER_STAGE_COMPUTE_BIT}, {1, kType, 1, VK_SHADER_STAGE_COMPUTE_BIT}}};
  return context.create(context.vk.vkCreateDescriptorSetLayout,
                        context.vk.vkDestroyDescriptorSetLayout,
                        {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                         .bindingCount = bindings.size(),
                         .pBindings = bindings.data()},
                        "describing kernels' arguments");
}

Owned<VkPipelineLayout> create_layout(Context& context, VkDescriptorSetLayout set) {
  const VkPushConstantRange first_workgroup{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)};
  return context.create(context.vk.vkCreatePipelineLayout, context.vk.vkDestroyPipelineLayout,
                        {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                         .setLayoutCount = 1,
                         .pSetLayouts = &set,
                         .pushConstantRangeCount = 1,
                         .pPushConstantRanges = &first_workgroup},
                        "describing kernels' arguments");
}

// To tools such as Nsight and RenderDoc. Nothing depends on it, so it may fail.
void show_name(const Context& context, VkPipeline pipeline, const char* name) {
  const VkDebugUtilsObjectNameInfoEXT info{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
      .objectType = VK_OBJECT_TYPE_PIPELINE,
      .objectHandle = reinterpret_cast<uint64_t>(pipeline),
      .pObjectName = name};
  vkSetDebugUtilsObjectNameEXT(context.handle(), &info);
}

}  // namespace

size_t Pipelines::Hash::operator()(const KernelId& kernel) const {
  const auto seed = reinterpret_cast<uintptr_t>(kernel.name) + static_cast<int>(kernel.variant);
  return XXH3_64bits_withSeed(kernel.constants.data(), sizeof(kernel.constants), seed);
}

Pipelines::Pipelines(Context& context)
    : context_(context),
      set_layout_(create_set_layout(context)),
      layout_(create_layout(context, set_layout())),
      store_(context) {}

Pipeline Pipelines::find_built(const KernelId& kernel) {
  const std::shared_lock lock(table_mutex_);
  const auto entry = table_.find(kernel);
  if (entry == table_.end()) return nullptr;
  entry->second.used.store(built_, std::memory_order_relaxed);
  return entry->second.pipeline;
}

Pipeline Pipelines::find(const KernelId& kernel) {
  if (Pipeline pipeline = find_built(kernel)) return pipeline;
  const std::lock_guard building(building_mutex_);
  if (Pipeline pipeline = find_built(kernel)) return pipeline;
  profile::note_cache_miss();
  Pipeline pipeline = build(kernel);
  show_name(context_, pipeline.get(), kernel.name);
  // Not every process lives to save at exit. Saving at each doubling keeps the cost linear.
  if (std::has_single_bit(built_ + 1)) store_.save();

  const std::lock_guard lock(table_mutex_);
  if (table_.size() >= context_.hardware().most_pipelines) {
    table_.erase(std::ranges::min_element(
        table_, {}, [](const auto& entry) { return entry.second.used.load(); }));
  }
  table_.try_emplace(kernel, pipeline, built_++);
  return pipeline;
}

void Pipelines::save() {
  const std::lock_guard building(building_mutex_);
  if (!table_.empty()) store_.save();
}

Owned<VkShaderModule> Pipelines::module_of(const KernelId& kernel) {
  const std::span<const Module> all = modules();
  const auto source = std::ranges::find_if(all, [&](const Module& module) {
    return module.name == kernel.name && module.variant == kernel.variant;
  });
  if (source == all.end()) {
    fail<DeviceError>("this build has no variant {} of the kernel {}",
                      static_cast<int>(kernel.variant), kernel.name);
  }
  const std::vector<uint32_t> words = pruned(source->words, kernel.constants);
  return context_.create(context_.vk.vkCreateShaderModule, context_.vk.vkDestroyShaderModule,
                         {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                          .codeSize = words.size() * sizeof(uint32_t),
                          .pCode = words.data()},
                         "loading a kernel");
}

Owned<VkPipeline> Pipelines::build(const KernelId& kernel) {
  context_.check_not_lost();
  const Hardware& hardware = context_.hardware();
  const VkSpecializationInfo constants{kConstants.size(), kConstants.data(),
                                       sizeof(kernel.constants), kernel.constants.data()};
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT subgroup{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT,
      .requiredSubgroupSize = static_cast<uint32_t>(hardware.limits.warp)};
  const Owned<VkShaderModule> module = module_of(kernel);
  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = hardware.can_size_subgroups ? &subgroup : nullptr,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main",
                .pSpecializationInfo = &constants},
      .layout = layout()};
  if (hardware.can_fill_subgroups) {
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
  }
  VkPipeline pipeline = VK_NULL_HANDLE;
  context_.check(context_.vk.vkCreateComputePipelines(context_.handle(), store_.handle(), 1, &info,
                                                      nullptr, &pipeline),
                 "compiling a kernel");
  return {pipeline, {context_.handle(), context_.vk.vkDestroyPipeline}};
}

}  // namespace strew::vulkan
