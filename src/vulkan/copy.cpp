#include "vulkan/families.h"
#include "vulkan/slots.h"
#include "vulkan/tiles.h"

namespace strew::vulkan {
namespace {

void copy_rows(const Walk& walk, bool conjugate, Variant variant, Queue& queue) {
  const Operand src = walk.operands[kSrc];
  const Axis& row = walk.axes[0];
  const Slots slots(walk, kWidestWord / walk.widest_element());
  const uint32_t access = access_of(kSrc, kDst, slots.count, row, walk, 1);
  const int unroll =
      access == kernels::kStrided ? 1 : unroll_for(src.size() * slots.count, queue.limits());
  const kernels::CopyRowsArgs args{row.stride[kSrc] * src.size(), slots.row_length,
                                   conjugate ? 1U : 0U};
  launch({"copy_rows",
          {walk.operands[kDst].dtype, src.dtype, slots.count, slots.ragged, access, unroll},
          variant},
         slots.steps.workgroups(unroll), args, &slots.steps, queue);
}

}  // namespace

void copy(const CopyPlan& plan, Queue& queue) {
  const DType to = plan.walk.operands[kDst].dtype;
  const DType from = plan.walk.operands[kSrc].dtype;
  const Variant variant =
      to == from ? Variant::Plain : variant_for("copy", {to, from}, queue.limits());
  // Tiles overlap, so they would conjugate some elements twice in place.
  const bool in_place = plan.walk.operands[kDst].address == plan.walk.operands[kSrc].address;
  if (!in_place && !gpu::has_good_rows(plan) && copy_tiles(plan, variant, queue)) return;
  for_each_launch(plan.walk,
                  [&](const Walk& walk) { copy_rows(walk, plan.conjugate, variant, queue); });
}

}  // namespace strew::vulkan
