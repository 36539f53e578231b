// On the CPU, members ascend by group, so the ones to skip come last.
#include "backend/cpu/index/groups.h"
#include "backend/cpu/index/index_reader.h"
#include "backend/cpu/operators.h"

namespace strew::cpu {
namespace {

void group_index(const GroupPlan& plan, const Stream& stream) {
  const int64_t size = plan.table.bound;
  const Scratch scratch(sort_bytes(plan.count), stream, backend()->runtime);
  auto* const labels = static_cast<i32*>(plan.labels.at());
  const IndexReader reader(plan.list, plan.table);
  parallel_for(stream, plan.count, plan.count * kEntryCost, [&](Range range) {
    reader.for_each(plan.list.axes[0], range, [&](int64_t position, int64_t index) {
      const bool pads = index == plan.table.padding;
      if (!pads && (index < 0 || index >= size)) reader.reject(index, {0, 0, 0, position});
      plan.members[position] = member(pads ? size : index, position);
      labels[position] = static_cast<i32>(pads ? kNoLabel : index);
    });
  });
  sort_members({plan.members, plan.members + plan.count}, size, scratch.data(), stream);
}

}  // namespace

void Operators::group(const GroupPlan& plan, const Stream& stream) {
  const HostKernel kernel(plan.holds_offsets ? "group_offsets" : "group_index");
  plan.holds_offsets ? group_offsets(plan, stream) : group_index(plan, stream);
}

}  // namespace strew::cpu
