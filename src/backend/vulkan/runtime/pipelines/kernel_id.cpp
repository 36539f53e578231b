#include "backend/vulkan/runtime/pipelines/kernel_id.h"

#include "backend/vulkan/walks.h"

namespace strew::vulkan {

KernelId KernelId::of(const gpu::Launch& launch, const Limits& limits) {
  const gpu::KernelWalk* steps = launch.walk;
  const kernels::CommonConstants common{
      .subgroup = limits.warp,
      .matrix = steps != nullptr && !steps->hides_rank && steps->walk.axes.size() <= 2,
      .far = steps != nullptr && is_far(*steps),
      .keeps_float16_subnormals = limits.keeps_float16_subnormals,
      .keeps_float64_subnormals = limits.keeps_float64_subnormals};
  KernelId id{launch.name, Variant::Plain, {static_cast<uint32_t>(launch.grid.threads)}};
  size_t count = 1;
  for (const auto constants : {gpu::constants_of(common), launch.constants}) {
    for (const auto [value, kind, in_template] : constants) {
      id.constants[count++] = value;
      if (kind == kernels::AnyConstant::Kind::Variant) id.variant = static_cast<Variant>(value);
    }
  }
  return id;
}

}  // namespace strew::vulkan
