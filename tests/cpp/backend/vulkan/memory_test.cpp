#include <thread>

#include "backend/vulkan/own_gpu.h"
#include "support/heap.h"

namespace strew::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using vulkan::Arena;
using Allocations = Watch<&VolkDeviceTable::vkAllocateMemory>;
using Frees = Watch<&VolkDeviceTable::vkFreeMemory>;
using Copies = Watch<&VolkDeviceTable::vkCmdCopyBuffer>;

constexpr int64_t kMiB = 1 << 20;

TEST(Arena, TakesTheTightestRange) {
  Arena arena;
  arena.add_block(1000, 500);
  arena.add_block(2000, 100);
  EXPECT_EQ(arena.take(501), std::nullopt);
  EXPECT_EQ(arena.take(60), 2000);
  EXPECT_EQ(arena.take(60), 1000);
  EXPECT_EQ(arena.take(40), 2060);
}

TEST(Arena, MergesNeighboursInAnyOrder) {
  std::array<uint64_t, 3> order{100, 110, 120};
  do {
    Arena arena;
    arena.add_block(100, 30);
    for (int i = 0; i < 3; ++i) arena.take(10);
    for (const uint64_t address : order) {
      EXPECT_THAT(arena.remove_idle_blocks(), IsEmpty());
      EXPECT_EQ(arena.give_back(address), 10);
    }
    EXPECT_EQ(arena.take(30), 100);
  } while (std::ranges::next_permutation(order).found);
}

TEST(Arena, KeepsBlocksApartThoughTheyTouch) {
  Arena arena;
  arena.add_block(100, 10);
  arena.add_block(110, 10);
  for (const uint64_t address : {*arena.take(10), *arena.take(10)}) arena.give_back(address);
  arena.give_back(*arena.take(10));
  EXPECT_EQ(arena.take(11), std::nullopt);
  EXPECT_THAT(arena.remove_idle_blocks(), ElementsAre(100, 110));
  EXPECT_EQ(arena.take(1), std::nullopt);
}

TEST(Arena, NeverSharesOutAByteTwice) {
  Random random;
  Arena arena;
  arena.add_block(0, 1000);
  arena.add_block(1000, 3000);
  std::vector<int> owners(4000);
  std::vector<uint64_t> held;
  const auto give_back_last = [&] {
    const uint64_t bytes = arena.give_back(held.back());
    for (uint64_t i = 0; i < bytes; ++i) --owners.at(held.back() + i);
    held.pop_back();
  };
  for (int step = 0; step < 20'000; ++step) {
    const int64_t bytes = random.size(9);
    if (const auto address = arena.take(bytes)) {
      for (int64_t i = 0; i < bytes; ++i) ASSERT_EQ(++owners.at(*address + i), 1);
      held.push_back(*address);
    }
    std::swap(held.back(), held[random.between(0, std::ssize(held) - 1)]);
    if (held.size() > 1 && random.coin()) give_back_last();
  }
  while (!held.empty()) give_back_last();
  EXPECT_THAT(owners, testing::Each(0));
  EXPECT_THAT(arena.remove_idle_blocks(), ElementsAre(0, 1000));
}

using VulkanMemory = OnOwnGpu;

TEST_F(VulkanMemory, FreedMemoryIsReusedWithNoWaitAndNoHeap_vulkan) {
  void* first = words(1000);
  fill(first, 1000, 1);
  const Submissions submissions(*gpu);
  const Allocations allocations(*gpu);
  const int64_t heap = heap_allocations();
  gpu->memory().deallocate(first);
  void* second = words(1000);
  EXPECT_EQ(heap_allocations(), heap);
  EXPECT_EQ(second, first);
  EXPECT_EQ(submissions.calls + allocations.calls, 0);

  // The fill is still to run, and must not overwrite this.
  const std::vector<int32_t> twos(1000, 2);
  gpu->transfers().upload(second, twos.data(), 4000);
  EXPECT_TRUE(holds(second, 1000, 2));
}

TEST_F(VulkanMemory, ABlockGoesBackOnlyOnceTheGpuIsPastIt_vulkan) {
  const Waits waits(*gpu);
  const Frees frees(*gpu, [&](auto... args) {
    EXPECT_EQ(waits.calls, 1);
    Frees::real(args...);
  });
  void* memory = words(kMiB);
  fill(memory, kMiB, 1);
  gpu->memory().release();
  EXPECT_EQ(frees.calls + waits.calls, 0);
  gpu->memory().deallocate(memory);
  gpu->memory().release();
  EXPECT_EQ(frees.calls, 1);
}

TEST_F(VulkanMemory, ExhaustionEmptiesTheCacheBeforeItFails_vulkan) {
  vulkan::Memory& memory = gpu->memory();
  const Allocations driver(*gpu,
                           [&](VkDevice device, const VkMemoryAllocateInfo* info, auto... rest) {
                             return memory.stats().reserved + info->allocationSize > 24 * kMiB
                                        ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                        : Allocations::real(device, info, rest...);
                           });
  memory.deallocate(memory.allocate(1));
  void* large = memory.allocate(20 * kMiB);
  ASSERT_NE(large, nullptr);
  EXPECT_EQ(memory.allocate(20 * kMiB), nullptr);
  EXPECT_EQ(memory.stats().allocated, 20 * kMiB);
  fill(large, kMiB, 3);
  EXPECT_TRUE(holds(large, kMiB, 3));
}

TEST_F(VulkanMemory, TheLargestAllocationIsExact_vulkan) {
  hardware.largest_buffer = 128 * kMiB + 5;
  restart();
  const int64_t largest = gpu->memory().stats().largest_allocation;
  EXPECT_GT(largest, 127 * kMiB);
  EXPECT_NE(gpu->memory().allocate(largest), nullptr);
  EXPECT_LE(gpu->memory().stats().reserved, hardware.largest_buffer);
  EXPECT_ERROR(MemoryError, std::to_string(largest), gpu->memory().allocate(largest + 1));
}

class VulkanTransfers : public OnOwnGpu {
 protected:
  static constexpr int64_t kStage = vulkan::Transfers::kStageBytes;

  // Writes at odd places, and reads back at others, beside a host's copy of the whole.
  void exchange(std::initializer_list<int64_t> sizes, uint8_t seed) {
    std::vector<uint8_t> expected(std::max(sizes) + 64, seed);
    auto* device = static_cast<uint8_t*>(gpu->memory().allocate(expected.size()));
    gpu->transfers().upload(device, expected.data(), expected.size());
    for (const int64_t size : sizes) {
      const int64_t offset = size % 31;
      std::vector<uint8_t> host(size);
      for (int64_t i = 0; i < size; ++i) expected[offset + i] = host[i] = (i + size + seed) % 251;
      gpu->transfers().upload(device + offset, host.data(), size);
      std::ranges::fill(host, 255);

      host.resize(size + 34, 255);
      gpu->transfers().download(host.data() + 1, device + 1, size + 32);
      EXPECT_TRUE(std::equal(host.begin() + 1, host.end() - 1, expected.begin() + 1)) << size;
      EXPECT_EQ(host.front() & host.back(), 255);
    }
    gpu->memory().deallocate(device);
  }
  void stage() {
    hardware.is_unified = false;
    restart();
  }
};

TEST_F(VulkanTransfers, UnifiedMemoryIsUsedDirectly_vulkan) {
  if (!hardware.is_unified) GTEST_SKIP() << "the device has none";
  const Copies copies(*gpu);
  exchange({1, 3, 257, kStage + 1}, 0);
  EXPECT_EQ(copies.calls, 0);
}

TEST_F(VulkanTransfers, AnySizePassesThroughTwoStages_vulkan) {
  stage();
  exchange({1}, 0);
  gpu->memory().deallocate(words(4 * kStage));
  const Copies copies(*gpu);
  const Allocations allocations(*gpu);
  exchange({1, 3, 257, kStage - 32, kStage - 1, kStage, kStage + 1, 3 * kStage + 77, 5}, 0);
  EXPECT_GT(copies.calls, 20);
  EXPECT_EQ(allocations.calls, 0);
}

TEST_F(VulkanTransfers, SmallUploadsShareABatch_vulkan) {
  stage();
  auto* device = static_cast<int32_t*>(words(50));
  const Submissions submissions(*gpu);
  for (int32_t i = 0; i < 50; ++i) gpu->transfers().upload(device + i, &i, sizeof(i));
  EXPECT_EQ(submissions.calls, 0);
  for (int32_t i = 0; i < 50; ++i) EXPECT_TRUE(holds(device + i, 1, i));
}

TEST_F(VulkanTransfers, ThreadsShareTheStages_vulkan) {
  stage();
  std::array<std::thread, 4> threads;
  for (uint8_t seed = 0; auto& thread : threads) {
    thread = std::thread([this, own = ++seed] { exchange({9, kStage + 9, 999, kStage / 2}, own); });
  }
  for (auto& thread : threads) thread.join();
}

TEST_F(VulkanTransfers, AForeignAddressIsAnError_vulkan) {
  auto* device = static_cast<std::byte*>(words(1));
  int32_t host = 0;
  const int64_t reserved = gpu->memory().stats().reserved;
  EXPECT_ERROR(ValueError, "not memory that strew allocated",
               gpu->transfers().download(&host, device + reserved - 2, 4));
  EXPECT_ERROR(ValueError, "not memory that strew allocated",
               gpu->transfers().upload(device - 4096, &host, 4));
}

}  // namespace
}  // namespace strew::test
