#include "backend/gpu/kernels/copy.h"

#include "backend/gpu/families.h"
#include "backend/gpu/variants.h"
#include "backend/gpu/walks.h"

namespace strew::gpu {
namespace {

// A walk's rows, cut into slots: aligned packs of the destination, which may hang over the ends of
// their row. A slot is as wide as a word where rows are dense and long.
struct Slots {
  Slots(const Walk& elements, int element_size) : walk(elements), along(elements.axes[0]) {
    const bool has_gaps = !elements.is_packed(kDst);
    row = {1, has_gaps, false};
    if (along.stride[kDst] != 1) return;

    const int sector = kSectorBytes / elements.operands[kDst].size();
    const bool shares_first = has_gaps && !stays_aligned(elements, kDst, sector, 1);
    row = {along.extent, shares_first, shares_first || (has_gaps && along.extent % sector != 0)};

    const auto starts_whole = [&] { return stays_aligned(elements, kDst, count, 1); };
    // The slots at a row's ends take several stores, and a short row has little else.
    for (count = kWidestWord / element_size;; count /= 2) {
      ragged = !starts_whole() || along.extent % count != 0;
      if (!ragged || (along.extent > sector && along.extent / 4 >= count)) break;
    }
    walk.vectorise(count);
    walk.axes[0].extent = ceil_div(along.extent + (starts_whole() ? 0 : count - 1), count);
    walk.axes[0].stride[kernels::kColumn] = count;
    walk.merge();
  }

  KernelWalk steps() const { return {walk, {count, along.stride}}; }

  Walk walk;
  Axis along;
  kernels::Row row;
  // The elements in a slot.
  int count = 1;
  // Whether a row may start or end inside one.
  bool ragged = false;
};

void copy_rows(const Walk& walk, bool conjugate, Variant variant, Queue& queue) {
  const Operand src = walk.operands[kSrc];
  const Slots slots(walk, walk.widest_element());
  const kernels::Access access = access_of(kSrc, kDst, slots.count, slots.along, walk, 1);
  int unroll = queue.limits().unroll_for(src.size() * slots.count);
  if (access == kernels::Access::Strided) unroll = unroll_long(unroll, queue);
  const kernels::CopyRows kernel{.to = walk.operands[kDst].dtype,
                                 .from = src.dtype,
                                 .count = slots.count,
                                 .unroll = unroll,
                                 .ragged = slots.ragged,
                                 .access = access,
                                 .variant = variant};
  queue.launch(Launch(kernel, grid_for(slots.walk, unroll),
                      {slots.row, slots.along.stride[kSrc], conjugate}, slots.steps())
                   .touching(Footprint(walk)));
}

void fill_rows(const Walk& walk, const Value& pattern, Queue& queue) {
  const Operand x = walk.operands[kDst];
  const Slots slots(walk, x.size());
  const int unroll = queue.limits().unroll_for(x.size() * slots.count);
  const kernels::FillRows kernel{
      .type = x.dtype, .count = slots.count, .unroll = unroll, .ragged = slots.ragged};
  queue.launch(Launch(kernel, grid_for(slots.walk, unroll),
                      {pattern.as<kernels::Bits>(), slots.row}, slots.steps())
                   .touching(Footprint(walk)));
}

}  // namespace

void copy(const CopyPlan& plan, Queue& queue) {
  const Operand dst = plan.walk.operands[kDst];
  if (plan.pattern == CopyPattern::Dense &&
      queue.copy_bytes(dst.at(), plan.walk.operands[kSrc].at(), plan.walk.count() * dst.size())) {
    return;
  }
  if (queue.strategies().copy_tiles(plan, queue)) return;
  const Variant variant = variant_for(plan, queue.limits());
  for_each_launch(plan.walk, queue,
                  [&](const Walk& walk) { copy_rows(walk, plan.conjugate, variant, queue); });
}

void fill(const FillPlan& plan, Queue& queue) {
  const Operand x = plan.walk.operands[kDst];
  if (plan.walk.is_packed(kDst) && plan.pattern == plan.pattern.repeated(1) &&
      queue.set_bytes(x.at(), plan.pattern.as<uint8_t>(), plan.walk.count() * x.size())) {
    return;
  }
  for_each_launch(plan.walk, queue,
                  [&](const Walk& walk) { fill_rows(walk, plan.pattern, queue); });
}

void fill_bytes(void* memory, uint8_t value, int64_t bytes, Queue& queue) {
  if (bytes == 0 || queue.set_bytes(memory, value, bytes)) return;
  fill(plan_fill(View(memory, DType::UInt8, Layout({bytes})), Value::of(value)), queue);
}

}  // namespace strew::gpu
