// Devices that lie: by their claims, or by results that are changed on the way to the probe.
#include "backend/vulkan/runtime/probe/probe.h"
#include "backend/vulkan/own_gpu.h"
#include "backend/vulkan/runtime/probe/questions.h"
#include "support/environment.h"

namespace strew::test {
namespace {

using enum vulkan::kernels::ProbePart;
using testing::HasSubstr;
using vulkan::Limits;
using vulkan::Topic;
using vulkan::Variant;
using vulkan::kernels::Probe;
using vulkan::kernels::ProbePart;
using Results = std::span<uint64_t>;

class VulkanProbe : public OnOwnGpu {
 protected:
  vulkan::Hardware probed(const vulkan::Tamper& tamper = {}) {
    const EmptyCache fresh;
    return vulkan::probed(Device::vulkan(), hardware, tamper);
  }

  static bool is(const Probe& kernel, ProbePart part, Variant variant = Variant::Plain) {
    return kernel.part.get() == part && kernel.variant.get() == variant;
  }
  // Gets the last bit of each of these exercises wrong, if it is on `topic`.
  static void spoil(std::span<const vulkan::Exercise> exercises, Topic topic, Results results) {
    for (size_t i = 0; i < exercises.size(); ++i) {
      if (exercises[i].topic == topic && results[i] == exercises[i].answer) results[i] ^= 1;
    }
  }
};

TEST_F(VulkanProbe, AVerdictIsKeptForTheSameDriverAndClaims_vulkan) {
  const EmptyCache cache;
  int launches = 0;
  const auto launches_for = [&](const vulkan::Hardware& claimed) {
    launches = 0;
    const Limits limits =
        vulkan::probed(Device::vulkan(), claimed, [&](auto&&...) { ++launches; }).limits;
    EXPECT_EQ(limits.warp, hardware.limits.warp);
    EXPECT_EQ(limits.has_float64, claimed.limits.has_float64);
    return launches;
  };
  EXPECT_GT(launches_for(hardware), 0);
  EXPECT_EQ(launches_for(hardware), 0);
  vulkan::Hardware other = hardware;
  other.identity += "newer";
  EXPECT_GT(launches_for(other), 0);
  other.limits.threads = 256;
  other.limits.shared_bytes -= 64;
  EXPECT_GT(launches_for(other), 0);
}

// As MoltenVK reports 32 for a GPU that runs 64 wide.
TEST_F(VulkanProbe, AWrongSubgroupSizeIsPutRight_vulkan) {
  if (hardware.can_size_subgroups) GTEST_SKIP() << "the device would obey the claim";
  const int real = std::exchange(hardware.limits.warp, 2 * hardware.limits.warp);
  const EmptyCache cache;
  for (const char* from : {"the probe", "the cache"}) {
    const vulkan::Hardware found = vulkan::probed(Device::vulkan(), hardware);
    EXPECT_EQ(found.limits.warp, real) << from;
    EXPECT_THAT(found.describe(),
                HasSubstr("; subgroups have " + std::to_string(real) + " threads"));
  }
}

TEST_F(VulkanProbe, WrongFloat32IsRefusedByName_vulkan) {
  for (const auto& [topic, cause] : {std::pair{Topic::Rounding, "float32 rounding is wrong"},
                                     {Topic::Zeros, "float32 signed zeros are wrong"},
                                     {Topic::Specials, "float32 infinities and NaN are wrong"},
                                     {Topic::Subnormals, "float32 subnormals are wrong"}}) {
    const auto lie = [wrong = topic](const Probe& kernel, const Limits& /*limits*/,
                                     Results results) {
      if (is(kernel, Arithmetic)) spoil(vulkan::kFloat32Exercises, wrong, results);
    };
    EXPECT_ERROR(DeviceError, cause, probed(lie));
  }
}

TEST_F(VulkanProbe, WrongTeamworkIsRefusedByName_vulkan) {
  for (const auto& [part, cause] : {std::pair{SubgroupOperations, "subgroup operations are wrong"},
                                    {SharedMemory, "shared memory lose their values"},
                                    {Atomics, "integer atomics are wrong"}}) {
    const auto lie = [wrong = part](const Probe& kernel, const Limits& /*limits*/,
                                    Results results) {
      if (is(kernel, wrong)) results[3] ^= uint64_t{1} << 42;
    };
    EXPECT_ERROR(DeviceError, cause, probed(lie));
  }
}

TEST_F(VulkanProbe, ARefusalIsKeptToo_vulkan) {
  const EmptyCache cache;
  const auto lie = [](const Probe& /*kernel*/, const Limits& /*limits*/, Results results) {
    results[0] = 3;
  };
  EXPECT_ERROR(DeviceError, "vk:0 is refused", vulkan::probed(Device::vulkan(), hardware, lie));
  EXPECT_ERROR(DeviceError, "subgroups have 3 threads", vulkan::probed(Device::vulkan(), hardware));
}

TEST_F(VulkanProbe, FlushedSubnormalsAreHandledOnTheirBits_vulkan) {
  const Limits limits =
      probed([](const Probe& kernel, const Limits& now, Results results) {
        if (is(kernel, Arithmetic) && now.keeps_float16_subnormals) {
          spoil(vulkan::kFloat16Casts, Topic::HalfSubnormals, results);
        }
        if (is(kernel, Arithmetic, Variant::Float64) && now.keeps_float64_subnormals) {
          spoil(vulkan::kFloat64Exercises, Topic::Subnormals, results);
        }
      }).limits;
  EXPECT_FALSE(limits.keeps_float16_subnormals);
  EXPECT_EQ(limits.keeps_float64_subnormals, !hardware.limits.has_float64);
  EXPECT_EQ(limits.has_float64, hardware.limits.has_float64);
  EXPECT_FALSE(limits.has_float64_atomics);
}

TEST_F(VulkanProbe, AWrongOptionalFeatureIsDoneWithout_vulkan) {
  if (!hardware.limits.has_float64 || !hardware.limits.has_float_atomics) {
    GTEST_SKIP() << "the device lacks one already";
  }
  const Limits rough = probed([](const Probe& kernel, const Limits& /*limits*/, Results results) {
                         if (is(kernel, Arithmetic, Variant::Float64)) {
                           spoil(vulkan::kFloat64Exercises, Topic::Rounding, results);
                         }
                       }).limits;
  EXPECT_TRUE(!rough.has_float64 && !rough.has_float64_atomics && rough.has_float_atomics);

  const vulkan::Hardware found =
      probed([](const Probe& kernel, const Limits& /*limits*/, Results /*results*/) {
        if (kernel.variant.get() == Variant::FloatAtomics) throw DeviceError("it does not compile");
      });
  EXPECT_TRUE(found.limits.has_float64 && !found.limits.has_float_atomics &&
              !found.limits.has_float64_atomics);
  EXPECT_THAT(found.describe(), HasSubstr("float32 atomics cannot be used (it does not compile)"));
}

}  // namespace
}  // namespace strew::test
