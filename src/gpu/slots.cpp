#include "gpu/slots.h"

#include "core/arithmetic.h"

namespace strew::gpu {

bool stays_aligned(const Walk& walk, int k, int count, int first) {
  uint64_t multiples = walk.operands[k].address / walk.operands[k].size();
  for (int d = first; d < walk.axes.size(); ++d) multiples |= walk.axes[d].stride[k];
  return multiples % count == 0;
}

int slot_length(const Walk& walk, int widest) {
  const Axis& along = walk.axes[0];
  if (along.stride[kDst] != 1) return 1;
  const int sector = kSectorBytes / walk.operands[kDst].size();
  // The slots at a row's ends take several stores, and a short row has little else.
  const auto has_body = [&](int count) {
    return (along.extent > sector && along.extent / 4 >= count) ||
           (stays_aligned(walk, kDst, count, 1) && along.extent % count == 0);
  };
  int count = widest;
  while (!has_body(count)) count /= 2;
  return count;
}

Walk slots_of(const Walk& walk, int count) {
  const int64_t lead = stays_aligned(walk, kDst, count, 1) ? 0 : count - 1;
  Walk slots = walk;
  slots.vectorise(count);
  slots.axes[0].extent = ceil_div(walk.axes[0].extent + lead, count);
  slots.axes[0].stride[kColumn] = count;
  slots.merge();
  return slots;
}

bool has_good_rows(const CopyPlan& plan) {
  const auto& axes = plan.walk.axes;
  return plan.pattern == CopyPattern::Rows &&
         (axes.size() == 1 || axes[0].extent * plan.walk.widest_element() >= 256 ||
          axes[1].stride[kDst] != axes[0].extent);
}

void cut_into_tiles(Axis& axis, int64_t span, int cut) {
  axis.stride[kCut + cut] = 1;
  axis = {ceil_div(axis.extent, span), advanced({}, axis, span)};
}

}  // namespace strew::gpu
