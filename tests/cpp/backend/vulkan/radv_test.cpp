// With RADV_FORCE_FAMILY, AMD's driver offers a device that has that chip's limits and compiler,
// but no memory, and that can run nothing.
#include <set>

#include "backend/vulkan/arithmetic.h"
#include "backend/vulkan/own_gpu.h"
#include "backend/vulkan/runtime/pipelines/modules.h"

namespace strew::test {
namespace {

using enum DType;
using vulkan::Variant;
using Modules = std::set<std::pair<std::string_view, Variant>>;

// Compiles each kernel in place of launching it.
class Compiling : public Calls {
 public:
  explicit Compiling(vulkan::Context& context)
      : Calls(context.hardware().limits, vulkan::strategies()), pipelines_(context) {}

  void launch(const gpu::Launch& launch) override {
    const auto kernel = vulkan::KernelId::of(launch, limits());
    EXPECT_NE(pipelines_.find(kernel), nullptr);
    compiled.emplace(kernel.name, kernel.variant);
  }

  Modules compiled;

 private:
  vulkan::Pipelines pipelines_;
};

bool can_load(Variant variant, const vulkan::Limits& limits) {
  return std::array{true,
                    limits.has_float64,
                    limits.has_float_atomics,
                    limits.has_float64_atomics,
                    limits.fragments.rows != 0,
                    limits.fragments.has_bfloat16}
      .at(static_cast<size_t>(variant));
}

vulkan::Hardware inspect_with_memory(VkPhysicalDevice handle) {
  const auto real =
      std::exchange(vkGetPhysicalDeviceMemoryProperties,
                    [](VkPhysicalDevice /*device*/, VkPhysicalDeviceMemoryProperties* memory) {
                      *memory = {1, {{vulkan::kUnifiedMemory, 0}}, 1, {{1 << 30, 0}}};
                    });
  vulkan::Hardware hardware = vulkan::Hardware::inspect(handle);
  vkGetPhysicalDeviceMemoryProperties = real;
  return hardware;
}

TEST(Radv, CompilesEveryModule) {
  const std::string status = detail::status_of(DeviceKind::Vulkan).detail;
  if (status.find("(RADV") == std::string::npos || std::getenv("RADV_FORCE_FAMILY") == nullptr) {
    GTEST_SKIP() << "there is no null device of RADV: " << status;
  }
  EXPECT_THAT(status, testing::HasSubstr("lacks device-local memory"));
  vulkan::Context context(Device::vulkan(),
                          inspect_with_memory(vulkan::Instance::open_all().at(0)));
  const vulkan::Limits& limits = context.hardware().limits;
  std::cout << context.hardware().describe() << '\n';

  Compiling gpu(context);
  for (const DType dtype : {UInt8, Int64, Float16, BFloat16, Float32, Float64, Complex64}) {
    use_every_strategy(gpu, dtype, 2);
  }
  use_every_strategy(gpu, Float32, 16);
  for (const DType dtype : {Float16, BFloat16, Float32, Float64}) use_all_arithmetic(gpu, dtype);
  const View lines = imagined(Float32, {512, 4096});
  gpu.copy(imagined(Float32, {512, 4096}, 1 << 30), imagined(Float64, {512, 4096}, {1, 512}));
  gpu.gather(lines, lines, 1, imagined(Int64, {512, 4096}));
  gpu.scatter(lines, imagined(Int64, {512, 4096}), lines, {}, {}, 1);
  gpu.scatter(imagined(Float32, {9}), imagined(Int32, {5000}), imagined(Float64, {5000}),
              {Reduce::Sum, true, true});

  Modules loadable;
  for (const vulkan::Module& module : vulkan::modules()) {
    if (!can_load(module.variant, limits)) continue;
    loadable.emplace(module.name, module.variant);
    if (module.name != "probe") continue;
    using enum vulkan::kernels::ProbePart;
    for (const auto part : {Arithmetic, SubgroupOperations, SharedMemory, Atomics}) {
      gpu.launch({vulkan::kernels::Probe{part, 64, module.variant}, {1}, {}});
    }
  }
  // Only atomics fill the totals that it settles in float64.
  if (!limits.has_float64_atomics) loadable.erase({"scatter_settle", Variant::Float64});
  EXPECT_THAT(gpu.compiled, testing::IsSupersetOf(loadable));
}

}  // namespace
}  // namespace strew::test
