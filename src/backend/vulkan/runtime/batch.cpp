#include "backend/vulkan/runtime/batch.h"

#include <algorithm>
#include <cassert>
#include <utility>

namespace strew::vulkan {
namespace {

constexpr auto kBlockType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC;
constexpr uint32_t kBlocks = 2;

Owned<VkDescriptorPool> create_set_pool(Context& context) {
  const VkDescriptorPoolSize size{kBlockType, kBlocks};
  return context.create(context.vk.vkCreateDescriptorPool, context.vk.vkDestroyDescriptorPool,
                        {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                         .maxSets = 1,
                         .poolSizeCount = 1,
                         .pPoolSizes = &size},
                        "preparing for kernels' arguments");
}

// Both of its blocks are windows on `arguments`, which each launch moves.
VkDescriptorSet create_set(Context& context, VkDescriptorPool pool, VkDescriptorSetLayout layout,
                           const Buffer& arguments) {
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = pool,
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  context.check(context.vk.vkAllocateDescriptorSets(context.handle(), &info, &set),
                "preparing for kernels' arguments");
  const VkDescriptorBufferInfo window{arguments.handle(), 0, gpu::kMostArgumentBytes};
  for (uint32_t binding = 0; binding < kBlocks; ++binding) {
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .dstBinding = binding,
                                     .descriptorCount = 1,
                                     .descriptorType = kBlockType,
                                     .pBufferInfo = &window};
    context.vk.vkUpdateDescriptorSets(context.handle(), 1, &write, 0, nullptr);
  }
  return set;
}

Owned<VkCommandPool> create_command_pool(Context& context) {
  return context.create(context.vk.vkCreateCommandPool, context.vk.vkDestroyCommandPool,
                        {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                         .queueFamilyIndex = context.hardware().queue_family},
                        "creating a command buffer");
}

VkCommandBuffer create_command_buffer(Context& context, VkCommandPool pool) {
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool,
                                         .commandBufferCount = 1};
  VkCommandBuffer buffer = VK_NULL_HANDLE;
  context.check(context.vk.vkAllocateCommandBuffers(context.handle(), &info, &buffer),
                "creating a command buffer");
  return buffer;
}

}  // namespace

Batch::Batch(Context& context, const Pipelines& pipelines)
    : context_(context),
      vk_(context.vk),
      layout_(pipelines.layout()),
      arguments_(Buffer::allocate(context, gpu::kMostArgumentBytes * kBlocks * kMostCommands,
                                  {kDeviceMemory | kMappedMemory, kMappedMemory})),
      set_pool_(create_set_pool(context)),
      set_(create_set(context, set_pool_.get(), pipelines.set_layout(), arguments_)),
      command_pool_(create_command_pool(context)),
      handle_(create_command_buffer(context, command_pool_.get())) {
  pipelines_.reserve(kMostCommands);
}

void Batch::begin() {
  collect_clocks();
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  context_.check(vk_.vkResetCommandPool(context_.handle(), command_pool_.get(), 0),
                 "queueing work");
  context_.check(vk_.vkBeginCommandBuffer(handle_, &info), "queueing work");
  hazards_.forget();
  commands_ = 0;
  workgroups_ = 0;
  steps_ = 0;
  argument_bytes_ = 0;
  pipelines_.clear();
}

void Batch::collect_clocks() {
  if (marks_.empty()) return;
  std::array<uint64_t, kMostMarks> clocks{};
  context_.check(vk_.vkGetQueryPoolResults(context_.handle(), clocks_.get(), 0, marks_.size(),
                                           sizeof(clocks), clocks.data(), sizeof(uint64_t),
                                           VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                 "reading the GPU's clock");
  for (size_t i = 0; i < marks_.size(); ++i) marks_[i]->clock = clocks[i];
  marks_.clear();
}

void Batch::launch(const Dispatch& launch) {
  // A batch starts with a barrier, since its first launch may follow anything.
  if (hazards_.admit(launch.dependence) || commands_ == 0) order(kKernels, kKernels);
  if (pipelines_.empty() || pipelines_.back() != launch.pipeline) {
    pipelines_.push_back(launch.pipeline);
    vk_.vkCmdBindPipeline(handle_, VK_PIPELINE_BIND_POINT_COMPUTE, launch.pipeline.get());
  }
  const std::array<uint32_t, kBlocks> offsets{append(launch.arguments), append(launch.walk)};
  vk_.vkCmdBindDescriptorSets(handle_, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &set_,
                              kBlocks, offsets.data());
  const int64_t most = context_.hardware().most_workgroups;
  const int64_t workgroups = launch.workgroups;
  for (int64_t done = 0; done < workgroups; done += most) {
    const auto first = static_cast<uint32_t>(launch.first_workgroup + done);
    vk_.vkCmdPushConstants(handle_, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(first), &first);
    vk_.vkCmdDispatch(handle_, std::min(most, workgroups - done), 1, 1);
  }
  workgroups_ += workgroups;
  steps_ += workgroups * launch.steps_each;
  ++commands_;
}

// The wide barriers on both sides spare launches from having to think of copies.
void Batch::copy(Place dst, Place src, uint64_t bytes) {
  const VkBufferCopy region{src.offset, dst.offset, bytes};
  order(kKernelsAndCopies, kKernelsAndCopies);
  vk_.vkCmdCopyBuffer(handle_, src.buffer->handle(), dst.buffer->handle(), 1, &region);
  order(kKernelsAndCopies, kKernelsAndCopies);
  ++commands_;
}

void Batch::read_clock(std::shared_ptr<Mark> mark) {
  if (clocks_ == nullptr) {
    clocks_ = context_.create(vk_.vkCreateQueryPool, vk_.vkDestroyQueryPool,
                              {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                               .queryType = VK_QUERY_TYPE_TIMESTAMP,
                               .queryCount = kMostMarks},
                              "recording an event");
  }
  hazards_.forget();  // Or the next launch could start before the clock is read.
  const uint32_t query = marks_.size();
  marks_.push_back(std::move(mark));
  vk_.vkCmdResetQueryPool(handle_, clocks_.get(), query, 1);
  vk_.vkCmdWriteTimestamp(handle_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, clocks_.get(), query);
  ++commands_;
}

void Batch::submit(VkSemaphore semaphore, Tick tick) {
  order(kKernelsAndCopies, kHost);
  context_.check_vital(vk_.vkEndCommandBuffer(handle_));
  const VkTimelineSemaphoreSubmitInfo value{
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &tick};
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &value,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &handle_,
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &semaphore};
  context_.check_vital(vk_.vkQueueSubmit(context_.queue(), 1, &info, VK_NULL_HANDLE));
}

void Batch::order(Access before, Access after) {
  const VkMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = before.kinds & (VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT),
      .dstAccessMask = after.kinds};
  vk_.vkCmdPipelineBarrier(handle_, before.stages, after.stages, 0, 1, &barrier, 0, nullptr, 0,
                           nullptr);
}

uint32_t Batch::append(std::span<const std::byte> block) {
  assert(block.size() <= gpu::kMostArgumentBytes);
  std::ranges::copy(block, arguments_.host() + argument_bytes_);
  const uint32_t taken = align_up(block.size(), context_.hardware().uniform_alignment);
  return std::exchange(argument_bytes_, argument_bytes_ + taken);
}

}  // namespace strew::vulkan
