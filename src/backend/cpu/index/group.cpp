// On the CPU, members ascend by group, so the ones to skip come last.
#include "backend/cpu/index/groups.h"
#include "backend/cpu/index/index_reader.h"
#include "backend/cpu/operators.h"

namespace strew::cpu {
namespace {

Member member(int64_t group, int64_t position) {
  return {static_cast<u32>(group), static_cast<u32>(position)};
}

void group_index(const GroupPlan& plan, const Stream& stream) {
  const int64_t size = plan.table.bound;
  const Scratch scratch(sort_bytes(plan.count), stream, backend()->runtime);
  const IndexReader reader(plan.list, plan.table);
  parallel_for(stream, plan.count, plan.count * kEntryCost, [&](Range range) {
    reader.for_each(plan.list.axes[0], range, [&](int64_t position, int64_t index) {
      const bool pads = index == plan.table.padding;
      if (!pads && (index < 0 || index >= size)) reader.reject(index, {0, 0, 0, position});
      plan.members[position] = member(pads ? size : index, position);
      plan.labels[position] = static_cast<i32>(pads ? kNoLabel : index);
    });
  });
  sort_members({plan.members, plan.members + plan.count}, size, scratch.data(), stream);
}

void group_offsets(const GroupPlan& plan) {
  Member* next = plan.members;
  const auto append = [&](int64_t group, Range positions) {
    for (int64_t i = positions.begin; i < positions.end; ++i) *next++ = member(group, i);
    std::fill_n(plan.labels + positions.begin, positions.size(),
                group < plan.table.bound ? group : kNoLabel);
  };
  Range grouped{0, 0};
  const Axis& axis = plan.list.axes[0];
  const IndexReader reader(plan.list, plan.table);
  reader.for_each(axis, {0, axis.extent}, [&](int64_t position, int64_t offset) {
    if (offset < 0 || offset > plan.count) {
      throw IndexError(plan.table.op, 0, offset, position, plan.count + 1);
    }
    if (offset < grouped.end) {
      throw IndexError(plan.table.op, 0, grouped.end, position - 1, offset + 1);
    }
    if (position == 0) grouped = {offset, offset};
    append(position - 1, {std::exchange(grouped.end, offset), offset});
  });
  append(plan.table.bound, {0, grouped.begin});
  append(plan.table.bound, {grouped.end, plan.count});
}

}  // namespace

void Operators::group(const GroupPlan& plan, const Stream& stream) {
  const HostKernel kernel(plan.holds_offsets ? "group_offsets" : "group_index");
  plan.holds_offsets ? group_offsets(plan) : group_index(plan, stream);
}

}  // namespace strew::cpu
