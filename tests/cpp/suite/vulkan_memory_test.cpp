#include <unistd.h>

#include <fstream>

#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;
constexpr int64_t kMiB = 1 << 20;

class VulkanCache : public OnEachBackend {
 protected:
  static Tensor bytes(int64_t count) { return Tensor::allocate({count}, UInt8, GetParam()); }
  static vulkan::MemoryStats stats() { return vulkan::memory_stats(GetParam()); }
  static void start_afresh() {
    vulkan::release_cache(GetParam());
    vulkan::reset_peaks(GetParam());
  }
};
STREW_INSTANTIATE_ON(VulkanCache, Device::vulkan());

// 0 where the system does not tell, and under AddressSanitizer, which holds on to freed memory.
int64_t resident_bytes() {
  int64_t pages = 0;
#ifndef __SANITIZE_ADDRESS__
  std::ifstream("/proc/self/statm") >> pages >> pages;
#endif
  return pages * sysconf(_SC_PAGESIZE);
}

TEST_P(VulkanCache, StatisticsFollowTheTensors) {
  start_afresh();
  ASSERT_EQ(stats().reserved, 0);
  const Tensor small = bytes(257);
  EXPECT_EQ(stats().allocated, 512);
  const int64_t reserved_for_small = stats().reserved;

  bytes(100 * kMiB);
  EXPECT_EQ(stats().allocated, 512);
  EXPECT_EQ(stats().peak_allocated, 512 + 100 * kMiB);
  EXPECT_GE(stats().reserved, reserved_for_small + 100 * kMiB);

  vulkan::release_cache(GetParam());
  EXPECT_EQ(stats().reserved, reserved_for_small);
  EXPECT_GT(stats().peak_reserved, 100 * kMiB);
  vulkan::reset_peaks(GetParam());
  EXPECT_EQ(stats().peak_reserved, reserved_for_small);
  EXPECT_EQ(stats().peak_allocated, 512);
}

TEST_P(VulkanCache, EveryTensorIsAligned) {
  std::vector<Tensor> tensors;
  for (const int64_t count : {0, 1, 255, 257, 1000, 3'000'001, 5'000'003}) {
    EXPECT_EQ(reinterpret_cast<uintptr_t>(tensors.emplace_back(bytes(count)).data()) % 256, 0);
  }
}

TEST_P(VulkanCache, AnAllocationPastTheLimitNamesIt) {
  const int64_t limit = stats().largest_allocation;
  EXPECT_ERROR(MemoryError, "out of memory", bytes(limit + 1));
  EXPECT_ERROR(MemoryError, "limit of " + std::to_string(limit), bytes(limit + 1));
}

TEST_P(VulkanCache, SizesThatCreepUpLeaveNoTrailOfBlocks) {
  start_afresh();
  for (int64_t count = 2 * kMiB; count <= 200 * kMiB; count += kMiB) {
    fill(bytes(count).slice(0, count - 16, count), 1, stream);
  }
  EXPECT_LE(stats().peak_reserved, 204 * kMiB);
}

TEST_P(VulkanCache, TenThousandCallsOnChangingShapesLeaveMemoryFlat) {
  start_afresh();
  std::array<std::optional<Tensor>, 16> kept;
  const auto make_calls = [&](int count) {
    for (int call = 0; call < count; call += 4) {
      const Shape shape{random.between(33, 48), 2 * random.between(33, 48) + 1};
      const Tensor x = Tensor::allocate(shape, Float32, GetParam());
      const Tensor index = Tensor::allocate(shape, Int32, GetParam());
      fill(x, 1, stream);
      zero(index, stream);
      copy(x.slice(0, 1, shape[0]), x.slice(0, 0, shape[0] - 1), stream);  // Takes scratch.
      softmax(x, x, 1, stream);
      kept.at(random.between(0, kept.size() - 1)) = bytes(random.size(21));
    }
    stream.synchronize();
  };
  make_calls(2000);
  const int64_t reserved = stats().reserved;
  const int64_t resident = resident_bytes();
  make_calls(10'000);
  kept = {};
  EXPECT_EQ(stats().allocated, 0);
  EXPECT_EQ(stats().peak_reserved, reserved);
  EXPECT_LE(resident_bytes(), resident + 16 * kMiB);
}

TEST(VulkanCalls, RefuseOtherDevices) {
  EXPECT_THROW(vulkan::memory_stats(Device::cpu()), DeviceError);
  EXPECT_THROW(vulkan::release_cache(Device::cuda()), DeviceError);
  EXPECT_THROW(vulkan::Event{Stream()}, DeviceError);
}

}  // namespace
}  // namespace strew::test
