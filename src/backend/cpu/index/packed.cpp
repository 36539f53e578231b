#include "backend/cpu/index/packed.h"

#include <cstdlib>

#include "backend/cpu/operators.h"

namespace strew::cpu {

void pack_operand(IndexPlan& plan, int k, std::byte* buffer, const Stream& stream) {
  // The table's slices and the entries stand for each other, as one more axis after the lanes.
  Walk all = plan.lanes;
  all.axes.push_back(plan.entries);
  Axis& along = all.axes[all.axes.size() - 1];
  along.stride[kTable] = plan.table.stride;
  if (k == kTable) along.extent = plan.table.bound;

  Walk packing = all.pair(k, k);
  const Operand packed = packing.operands[kDst] = {buffer, all.operands[k].dtype};
  detail::InlineVector<int, kMaxRank> order;
  for (int d = 0; d < all.axes.size(); ++d) order.push_back(d);
  const int other = k == kValues ? kTable : kValues;
  std::ranges::sort(order, {},
                    [&](int d) { return std::pair(std::abs(all.axes[d].stride[other]), d); });
  for (int64_t count = 1; const int d : order) {
    // A table's repeats are written out, so that its rows are dense.
    const bool repeats = k == kValues && all.axes[d].stride[k] == 0;
    all.axes[d].stride[k] = packing.axes[d].stride[kDst] = repeats ? 0 : count;
    if (!repeats) count *= all.axes[d].extent;
  }
  Operators().copy(plan_copy(packing), stream);

  (k == kTable ? plan.table.stride : plan.entries.stride[k]) = along.stride[k];
  all.axes.truncate(all.axes.size() - 1);
  all.operands[k] = packed;
  all.simplify();
  plan.lanes = all;
}

}  // namespace strew::cpu
