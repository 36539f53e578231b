#pragma once

#include <vector>

#include "backend/vulkan/runtime/hazards.h"
#include "backend/vulkan/runtime/memory/buffer.h"
#include "backend/vulkan/runtime/pipelines/pipelines.h"

namespace strew::vulkan {

/// A batch's number, from 1. The device's semaphore takes it when the batch is done.
using Tick = uint64_t;

/// A point between two commands.
struct Mark {
  Tick tick;
  /// The device's clock as it passed, once collected.
  std::optional<uint64_t> clock;
};

/// A launch whose pipeline has been found, or a part of one.
struct Dispatch {
  const Pipeline& pipeline;
  /// Fewer than 2^32. A push constant tells them the number of the first.
  int64_t workgroups;
  /// About how many times each goes to memory.
  int64_t steps_each;
  /// They are copied, and become the uniform blocks at bindings 0 and 1.
  std::span<const std::byte> arguments;
  std::span<const std::byte> walk;
  gpu::Dependence dependence;
  int64_t first_workgroup = 0;
};

/// A reusable command buffer, with room for its kernels' arguments. Each command sees all that
/// earlier ones wrote, also in earlier batches. One thread at a time may use it.
class Batch {
 public:
  /// Enough that a submission costs each less than recording it did.
  static constexpr int kMostCommands = 64;
  /// The last command may be a launch that brings a mark on either side.
  static constexpr int kMostMarks = kMostCommands + 1;

  Batch(Context& context, const Pipelines& pipelines);

  bool is_full() const {
    return commands_ >= kMostCommands || steps_ >= context_.hardware().batch_steps;
  }
  int64_t workgroups() const { return workgroups_; }

  /// These two need the GPU to be done with the batch.
  void begin();
  void collect_clocks();

  void launch(const Dispatch& launch);
  void copy(Place dst, Place src, uint64_t bytes);
  void read_clock(std::shared_ptr<Mark> mark);
  void submit(VkSemaphore semaphore, Tick tick);

 private:
  struct Access {
    VkPipelineStageFlags stages;
    VkAccessFlags kinds;
  };
  static constexpr Access kKernels{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                   VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
  static constexpr Access kKernelsAndCopies{
      kKernels.stages | VK_PIPELINE_STAGE_TRANSFER_BIT,
      kKernels.kinds | VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
  static constexpr Access kHost{VK_PIPELINE_STAGE_HOST_BIT,
                                VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT};

  void order(Access before, Access after);
  /// Returns its offset in `arguments_`.
  uint32_t append(std::span<const std::byte> block);

  Context& context_;
  const VolkDeviceTable& vk_;
  VkPipelineLayout layout_;
  Buffer arguments_;
  Owned<VkDescriptorPool> set_pool_;
  VkDescriptorSet set_;
  Owned<VkCommandPool> command_pool_;
  VkCommandBuffer handle_;
  /// Null until the first mark.
  Owned<VkQueryPool> clocks_;
  std::vector<std::shared_ptr<Mark>> marks_;

  Hazards hazards_;
  int commands_ = 0;
  int64_t workgroups_ = 0;
  int64_t steps_ = 0;
  uint32_t argument_bytes_ = 0;
  /// Each that it has bound, in order.
  std::vector<Pipeline> pipelines_;
};

}  // namespace strew::vulkan
