#include <span>

#include "cpu/families.h"
#include "cpu/indices.h"

namespace strew::cpu {
namespace {

// Calls `visit(position, element)` on each element of the plan's list, unchecked.
template <typename Visit>
void for_each_element(const GroupPlan& plan, const Visit& visit) {
  const Axis axis = plan.list.axes[0];
  for_each_integer(plan.list.operands[kIndex], axis.stride[kIndex], 0, axis.extent, visit);
}

Member member(int64_t group, int64_t position) {
  return {static_cast<u32>(group), static_cast<u32>(position)};
}

void group_index(const GroupPlan& plan) {
  const int64_t size = plan.table.bound;
  for_each_element(plan, [&](int64_t position, int64_t index) {
    const bool pads = index == plan.padding;
    if (!pads && (index < 0 || index >= size)) {
      throw IndexError(plan.table.op, 0, index, position, size);
    }
    plan.members[position] = member(pads ? size : index, position);
  });
  const auto key = [](Member m) { return (u64{m.group} << 32) | m.position; };
  const std::span members(plan.members, plan.count);
  if (!std::ranges::is_sorted(members, {}, key)) std::ranges::sort(members, {}, key);
}

void group_offsets(const GroupPlan& plan) {
  const int64_t size = plan.table.bound;
  int64_t done = 0;
  const auto assign = [&](int64_t group, int64_t end) {
    for (; done < end; ++done) plan.members[done] = member(group, done);
  };
  for_each_element(plan, [&](int64_t position, int64_t offset) {
    if (offset < 0 || offset > plan.count) {
      throw IndexError(plan.table.op, 0, offset, position, plan.count + 1);
    }
    if (offset < done) throw IndexError(plan.table.op, 0, done, position - 1, offset + 1);
    assign(position == 0 ? size : position - 1, offset);
  });
  assign(size, plan.count);
}

}  // namespace

void group(const GroupPlan& plan) { plan.holds_offsets ? group_offsets(plan) : group_index(plan); }

}  // namespace strew::cpu
