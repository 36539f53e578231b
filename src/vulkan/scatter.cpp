#include "gpu/scatter.h"

#include "vulkan/families.h"
#include "vulkan/index_args.h"
#include "vulkan/lines.h"
#include "vulkan/strategies.h"

namespace strew::vulkan {
namespace {

// What kernels/atomics.glsl can reduce. A loop of swaps for the rest would collapse on equal
// indices, and might never end on a GPU that promises no forward progress.
bool has_atomic(const ScatterPlan& plan, Variant variant, const Limits& limits) {
  const DType wide = wide_dtype(plan.dtype());
  // A GPU stores an aligned word as one. An emulation stores its parts, which duplicates could mix.
  if (plan.options.reduce == Reduce::Set)
    return !limits.is_emulated || plan.constant || size_of(plan.dtype()) <= 4;
  if (plan.sums() && wide == DType::Float64) return limits.has_float64_atomics;
  if (plan.options.reduce == Reduce::Prod || variant == Variant::Float64) return false;
  if (!plan.sums()) return size_of(wide) == 4;
  return is_integral(wide) || (wide == DType::Float32 && limits.has_float_atomics);
}

}  // namespace

Variant variant_for(const ScatterPlan& plan, const Limits& limits) {
  if (plan.options.reduce == Reduce::Set) return Variant::Plain;
  return variant_for(plan.table.op, {plan.dtype(), plan.lanes.operands[kValues].dtype}, limits);
}

void scatter_settle(const ScatterPlan& plan, const Walk& packs, int width, Queue& queue) {
  const Steps steps(packs);
  launch({"scatter_settle",
          {plan.options.reduce, plan.dtype(), width},
          variant_for(plan, queue.limits())},
         steps.workgroups(1), value_args(plan), &steps, queue);
}

void scatter(const ScatterPlan& plan, const Start& start, Queue& queue) {
  if (scatter_lines(plan, start, queue)) return;
  const Variant variant = variant_for(plan, queue.limits());
  // With no atomics wider than a word, even those that hit the cache are slow.
  const gpu::Abilities abilities{.has_atomic = has_atomic(plan, variant, queue.limits()),
                                 .cache_bytes = 0,
                                 .short_list = kernels::kUsualThreads};
  gpu::scatter(plan, start, abilities, queue);
}

}  // namespace strew::vulkan
