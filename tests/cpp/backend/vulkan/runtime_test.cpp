#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "backend/vulkan/own_gpu.h"
#include "backend/vulkan/runtime/device/result.h"
#include "support/environment.h"

namespace strew::test {
namespace {

namespace fs = std::filesystem;
using vulkan::Batch;
using vulkan::Timeline;
using Compilations = Watch<&VolkDeviceTable::vkCreateComputePipelines>;

using VulkanTimeline = OnOwnGpu;

TEST_F(VulkanTimeline, SmallLaunchesGatherUntilTheyAreWanted_vulkan) {
  void* memory = words(1);
  const Submissions submissions(*gpu);
  const auto launch = [&](int count) {
    for (int i = 1; i <= count; ++i) fill(memory, 1, i);
  };
  launch(3);
  gpu->timeline().submit_if_worthwhile();
  const auto mark = gpu->timeline().mark();
  EXPECT_EQ(submissions.calls, 0);
  gpu->timeline().has_reached(mark->tick);
  EXPECT_EQ(submissions.calls, 1);

  launch(Batch::kMostCommands + 1);
  EXPECT_EQ(submissions.calls, 2);
  EXPECT_TRUE(holds(memory, 1, Batch::kMostCommands + 1));
  gpu->timeline().wait();
  EXPECT_EQ(submissions.calls, 3);
}

TEST_F(VulkanTimeline, ALargeJobStartsAtOnce_vulkan) {
  hardware.limits.multiprocessors = 1;
  restart();
  void* memory = words(1 << 20);
  const Submissions submissions(*gpu);
  fill(memory, 1 << 20, 1);
  gpu->timeline().submit_if_worthwhile();
  EXPECT_EQ(submissions.calls, 1);
}

TEST_F(VulkanTimeline, OnlyAFewBatchesAreInFlight_vulkan) {
  void* memory = words(1);
  const Waits waits(*gpu);
  for (int i = 0; i < Timeline::kBatches * Batch::kMostCommands; ++i) fill(memory, 1, i);
  EXPECT_EQ(waits.calls, 0);
  fill(memory, 1, -1);
  EXPECT_EQ(waits.calls, 1);
  EXPECT_TRUE(holds(memory, 1, -1));
}

TEST_F(VulkanTimeline, OneThreadsWaitDoesNotHoldUpAnother_vulkan) {
  void* memory = words(1);
  fill(memory, 1, 1);
  std::promise<void> waiting;
  std::promise<void> launched;
  std::optional<Waits> waits(std::in_place, *gpu, [&](auto... args) {
    waiting.set_value();
    EXPECT_EQ(launched.get_future().wait_for(std::chrono::seconds(30)), std::future_status::ready);
    return Waits::real(args...);
  });
  std::thread waiter([&] { gpu->timeline().wait(); });
  waiting.get_future().wait();
  fill(memory, 1, 2);
  launched.set_value();
  waiter.join();
  waits.reset();
  EXPECT_TRUE(holds(memory, 1, 2));
}

TEST_F(VulkanTimeline, ALaunchIsSplitAtTheDevicesLimit_vulkan) {
  hardware.most_workgroups = 3;
  restart();
  using Dispatches = Watch<&VolkDeviceTable::vkCmdDispatch>;
  const Dispatches dispatches(*gpu, [](VkCommandBuffer commands, uint32_t x, auto... rest) {
    EXPECT_LE(x, 3);
    Dispatches::real(commands, x, rest...);
  });
  void* memory = words(1'000'003);
  fill(memory, 1'000'003, 7);
  EXPECT_GT(dispatches.calls, 1);
  EXPECT_TRUE(holds(memory, 1'000'003, 7));
}

// amdgpu gives up on a device whose submission takes 2 s.
TEST_F(VulkanTimeline, NoSubmissionHoldsMuchWork_vulkan) {
  constexpr int64_t kWords = 1 << 22;
  hardware.batch_steps = kWords / 16;
  restart();
  void* memory = words(kWords);
  const Submissions submissions(*gpu);
  // A step of a fill is 4 words.
  fill(memory, kWords, 7);
  EXPECT_GE(submissions.calls, 4) << "of one long launch";
  EXPECT_TRUE(holds(memory, kWords, 7));
  const int before = submissions.calls;
  for (int i = 0; i < 32; ++i) fill(memory, kWords / 32, i);
  EXPECT_GE(submissions.calls - before, 4) << "of many short ones";
}

class VulkanLoss : public OnOwnGpu {
 protected:
  template <typename Failing>
  void expect_loss_for_good(VkResult result) {
    void* memory = words(1);
    fill(memory, 1, 1);
    {
      const Failing failing(*gpu, [&](auto... /*args*/) { return result; });
      EXPECT_ERROR(DeviceError, "vk:0 was lost", gpu->timeline().wait());
    }
    EXPECT_ERROR(DeviceError, "vk:0 was lost", gpu->timeline().wait());
    EXPECT_ERROR(DeviceError, "vk:0 was lost", fill(memory, 1, 1));
    EXPECT_ERROR(DeviceError, "vk:0 was lost", holds(memory, 1, 1));
    EXPECT_ERROR(DeviceError, "vk:0 was lost", words(1));
    EXPECT_ERROR(DeviceError, "vk:0 was lost", gpu->timeline().has_reached(1));
    gpu->memory().deallocate(memory);
  }
};

TEST_F(VulkanLoss, InAWait_vulkan) { expect_loss_for_good<Waits>(VK_ERROR_DEVICE_LOST); }

TEST_F(VulkanLoss, InASubmission_vulkan) {
  expect_loss_for_good<Submissions>(VK_ERROR_DEVICE_LOST);
}

// Later work would otherwise run without the work that it follows.
TEST_F(VulkanLoss, AnyFailedSubmissionIsOne_vulkan) {
  expect_loss_for_good<Submissions>(VK_ERROR_OUT_OF_HOST_MEMORY);
}

class VulkanPipelines : public OnOwnGpu {
 protected:
  using Loads = Watch<&VolkDeviceTable::vkCreatePipelineCache>;
  using Saves = Watch<&VolkDeviceTable::vkGetPipelineCacheData>;

  std::vector<fs::path> entries() const {
    return {fs::directory_iterator(cache.root / "vulkan"), fs::directory_iterator()};
  }
  /// The bytes that the next process would give its driver.
  size_t bytes_loaded() {
    size_t bytes = 0;
    const Loads loads(*gpu,
                      [&](VkDevice device, const VkPipelineCacheCreateInfo* info, auto... rest) {
                        bytes = info->initialDataSize;
                        return Loads::real(device, info, rest...);
                      });
    const vulkan::PipelineStore store(gpu->context());
    return bytes;
  }

  const EmptyCache cache;
};

TEST_F(VulkanPipelines, ThreadsBuildEachOnce_vulkan) {
  const Compilations compilations(*gpu);
  std::array<std::thread, 4> threads;
  for (int32_t value = 0; auto& thread : threads) {
    thread = std::thread([this, own = ++value] {
      void* memory = words(1000);
      for (int i = 200; i >= 0; --i) fill(memory, 1000, own + i);
      EXPECT_TRUE(holds(memory, 1000, own));
    });
  }
  for (auto& thread : threads) thread.join();
  EXPECT_EQ(compilations.calls, 1);
}

TEST_F(VulkanPipelines, TheLeastRecentlyUsedMakeWayOnceTheirWorkIsDone_vulkan) {
  hardware.most_pipelines = 2;
  restart();
  void* memory = words(4);
  const Compilations compilations(*gpu);
  // Each length is filled in words of another size, and all of it is queued in one batch.
  for (const int length : {4, 2, 4, 1, 4}) fill(memory, length, 7);
  EXPECT_EQ(compilations.calls, 3);
  fill(memory, 2, 7);
  EXPECT_EQ(compilations.calls, 4);
  EXPECT_TRUE(holds(memory, 4, 7));
}

TEST_F(VulkanPipelines, AFailureToBuildLeavesTheDeviceUsable_vulkan) {
  void* memory = words(1);
  {
    const Compilations failing(*gpu, [](auto... /*args*/) { return VK_ERROR_OUT_OF_HOST_MEMORY; });
    EXPECT_ERROR(MemoryError, "compiling a kernel", fill(memory, 1, 1));
  }
  fill(memory, 1, 2);
  EXPECT_TRUE(holds(memory, 1, 2));
}

TEST_F(VulkanPipelines, TheyAreKeptOnDiskForTheSameDriverOnly_vulkan) {
  EXPECT_EQ(bytes_loaded(), 0);
  fill(words(1), 1, 1);
  gpu->timeline().wait();
  EXPECT_GT(bytes_loaded(), 0);
  hardware.identity += "newer";
  restart();
  EXPECT_EQ(bytes_loaded(), 0);
}

TEST_F(VulkanPipelines, ADamagedEntryIsMadeAgain_vulkan) {
  fill(words(1), 1, 1);
  ASSERT_EQ(entries().size(), 1);
  std::ofstream(entries()[0], std::ios::app) << "damage";
  restart();
  EXPECT_EQ(bytes_loaded(), 0);
  fill(words(1), 1, 1);
  EXPECT_GT(bytes_loaded(), 0);
}

TEST_F(VulkanPipelines, AnEntryThatGrowsTooLargeStartsAgain_vulkan) {
  fill(words(1), 1, 1);
  const Saves huge(*gpu, [](VkDevice, VkPipelineCache, size_t* bytes, void*) {
    *bytes = vulkan::PipelineStore::kMostEntryBytes + 1;
    return VK_SUCCESS;
  });
  gpu->pipelines().save();
  EXPECT_EQ(bytes_loaded(), 0);
}

TEST_F(VulkanPipelines, SavingKeepsPaceWithTheLogarithmOfTheirNumber_vulkan) {
  const Compilations none(*gpu, [](auto... /*args*/) { return VK_SUCCESS; });
  const Saves saves(*gpu);
  // There is no pipeline for the driver to name.
  const auto name = std::exchange(vkSetDebugUtilsObjectNameEXT, [](VkDevice, const auto* info) {
    EXPECT_STREQ(info->pObjectName, "fill_rows");
    return VK_SUCCESS;
  });
  for (uint32_t i = 0; i < 1000; ++i) {
    gpu->pipelines().find({"fill_rows", vulkan::Variant::Plain, {i}});
  }
  vkSetDebugUtilsObjectNameEXT = name;
  EXPECT_EQ(none.calls, 1000);
  EXPECT_THAT(saves.calls.load(), testing::AllOf(testing::Ge(10), testing::Le(20)));
}

using VulkanValidation = OnOwnGpu;

// Only the next test runs it. Drivers ignore this mistake: a buffer with no use.
TEST_F(VulkanValidation, DISABLED_BreaksARule) {
  vulkan::Context& context = gpu->context();
  VkBufferCreateInfo info{};
  info.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO;
  info.size = 4;
  context.create(context.vk.vkCreateBuffer, context.vk.vkDestroyBuffer, info, "breaking a rule");
}

TEST_F(VulkanValidation, AMessageFailsTheRun_vulkan) {
  const auto validates = [](const VkLayerProperties& layer) {
    return std::string_view(layer.layerName) == "VK_LAYER_KHRONOS_validation";
  };
  if (std::ranges::none_of(vulkan::list_of<VkLayerProperties>(vkEnumerateInstanceLayerProperties),
                           validates)) {
    GTEST_SKIP() << "the validation layer is not installed";
  }
  const auto break_a_rule = [] {
    const std::string program = testing::internal::GetArgvs()[0];
    unsetenv("GTEST_TOTAL_SHARDS");
    unsetenv("GTEST_SHARD_INDEX");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execl(program.c_str(), program.c_str(), "--validate", "--gtest_also_run_disabled_tests",
          "--gtest_filter=*BreaksARule", nullptr);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(break_a_rule(), testing::ExitedWithCode(1), "validation: .*VkBufferCreateInfo-usage");
}

}  // namespace
}  // namespace strew::test
