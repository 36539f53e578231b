#include "backend/vulkan/runtime/pipelines/prune.h"

#include <gmock/gmock.h>

#include <cstdio>
#include <map>

#include "backend/vulkan/arithmetic.h"
#include "backend/vulkan/runtime/pipelines/kernel_id.h"
#include "backend/vulkan/runtime/pipelines/modules.h"
#include "backend/vulkan/runtime/pipelines/spirv.h"

namespace strew::test {
namespace {

namespace spirv = vulkan::spirv;
using vulkan::Module;

// Keeps, for each module, the last pipeline that it was launched as.
class Pruning : public Calls {
 public:
  explicit Pruning(const gpu::Limits& limits) : Calls(limits, vulkan::strategies()) {}

  void launch(const gpu::Launch& launch) override {
    const auto kernel = vulkan::KernelId::of(launch, limits());
    for (const Module& module : vulkan::modules()) {
      if (module.name == kernel.name && module.variant == kernel.variant)
        pruned[&module] = vulkan::pruned(module.words, kernel.constants);
    }
  }

  std::map<const Module*, std::vector<uint32_t>> pruned;
};

// The validator prints what is wrong.
bool is_valid(std::span<const uint32_t> words) {
  const char* command = "'" SPIRV_VAL "' --target-env vulkan1.2 --uniform-buffer-standard-layout -";
  FILE* validator = popen(command, "w");  // NOLINT(bugprone-command-processor): it is fixed.
  if (validator == nullptr) return false;
  std::fwrite(words.data(), 1, words.size_bytes(), validator);
  return pclose(validator) == 0;
}

TEST(VulkanPruning, EveryModuleIsOneFunction) {
  ASSERT_FALSE(vulkan::modules().empty());
  for (const Module& module : vulkan::modules()) {
    int functions = 0;
    for (size_t at = spirv::kHeaderWords; at < module.words.size();) {
      const spirv::Instruction next(&module.words[at]);
      functions += next.op() == spirv::Op::FunctionEnd ? 1 : 0;
      at += next.size();
    }
    EXPECT_EQ(functions, 1) << module.name;
  }
}

TEST(VulkanPruning, WhatIsLeftIsSmallAndValid) {
  if (std::string_view(SPIRV_VAL).ends_with("NOTFOUND")) GTEST_SKIP() << "there is no spirv-val";
  using enum DType;
  const gpu::Limits limits{.shared_bytes = 48 << 10,
                           .multiprocessors = 40,
                           .cache_bytes = 4 << 20,
                           .fragments = {16, 16, 16, true}};
  Pruning gpu(limits);
  for (const DType dtype : {Float64, BFloat16, Float16, Float32}) {
    use_every_strategy(gpu, dtype, 2);
    use_all_arithmetic(gpu, dtype);
  }
  ASSERT_GT(gpu.pruned.size(), vulkan::modules().size() * 3 / 4);
  for (const auto& [module, words] : gpu.pruned) {
    SCOPED_TRACE(fmt::format("variant {} of {}", static_cast<int>(module->variant), module->name));
    EXPECT_TRUE(is_valid(words));
    // A map holds every operator.
    EXPECT_LE(words.size(), module->words.size() / (module->name == "map" ? 4 : 1));
  }
}

}  // namespace
}  // namespace strew::test
