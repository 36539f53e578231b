#include "gpu/softmax_groups.h"

#include "core/arithmetic.h"

namespace strew::gpu {
namespace {

constexpr int64_t kMostSummaryBytes = kScratchLimit / 2;
// A thread holds two numbers for each line of its pack, and as many for each term on its way.
constexpr int kWidest = 4;

}  // namespace

SoftmaxSlabs::SoftmaxSlabs(const GroupSoftmaxPlan& plan)
    : plan_(plan),
      levels_(2 * size_of(wide_dtype(plan.dtype())), plan.lines.count(), 1, plan.groups.entries),
      level_bytes_(round_up(levels_.bytes, kWidestWord)) {
  const int64_t line_bytes = std::max<int64_t>(plan.groups.size, 1) * levels_.total_bytes;
  const int64_t fit = std::max<int64_t>(kMostSummaryBytes / line_bytes, 1);
  lines_ = levels_.lanes <= fit ? levels_.lanes : floor_pow2(fit);
}

void SoftmaxSlabs::for_each(std::byte* scratch, int widest,
                            const std::function<void(const SoftmaxSlab&)>& visit) const {
  const Offsets& along = plan_.along.stride;
  const int64_t strides = along[kOut] | along[kInput] | along[kSaved];
  for_each_piece(plan_.lines, lines_, [&](Walk packs) {
    const int width =
        std::min({widest, kWidest, packs.widest_vector({kOut, kInput, kSaved}, strides)});
    packs.vectorise(width);
    packs.merge();
    const int64_t pitch = ceil_pow2(packs.pack(kSerial, kOut));

    Axis entries = plan_.along;
    entries.stride[kSerial] = pitch;
    Walk cells = packs;
    cells.axes.insert(cells.place_of(entries), entries);
    cells.merge();
    visit({width, packs, cells, floor_log2(pitch), scratch + level_bytes_});
  });
}

}  // namespace strew::gpu
