// A softmax of groups. One reduction of the sorted members summarises each group into scratch, and
// one pass in the order of memory maps every element with its group's summary.
#include "backend/gpu/families.h"
#include "backend/gpu/groups/reduce.h"
#include "backend/gpu/kernels/softmax.h"
#include "backend/gpu/variants.h"

namespace strew::gpu {
namespace {

using kernels::kSerial;

constexpr int64_t kMostSummaryBytes = kScratchLimit / 2;
// A thread holds two numbers for each line of its pack, and as many for each term on its way.
constexpr int kWidest = 4;
// The packs that a thread of `softmax_spread` takes.
constexpr int kSpreadUnroll = 2;

// Some of a plan's lines, in packs.
class Slab {
 public:
  // `summaries` has one for each group and line. Those of empty groups are never touched.
  Slab(const GroupSoftmaxPlan& plan, const Walk& lines, std::byte* summaries, Queue& queue)
      : plan_(plan),
        queue_(queue),
        variant_(variant_for("softmax_groups", {plan.dtype()}, queue.limits())),
        packs_(lines) {
    const Offsets& along = plan.along.stride;
    width_ = std::min(
        {widest_pack(queue.limits()), kWidest,
         lines.widest_vector({kOut, kInput, kSaved}, along[kOut] | along[kInput] | along[kSaved])});
    packs_.vectorise(width_);
    packs_.merge();
    const int64_t count = packs_.pack(kSerial, kOut);
    args_ = {.pieces = {},
             .input_pitch = along[kInput] * size_of(plan.dtype()),
             .saved_pitch = along[kSaved] * size_of(plan.dtype()),
             .labels = plan.groups.labels,
             .summaries = summaries,
             .packs = static_cast<u32>(packs_.count()),
             .pack_bits = floor_log2(ceil_pow2(count)),
             .safe = plan.form.safe};
  }

  void summarise(const Levels& levels, std::byte* scratch) {
    const auto launch = [&](const kernels::PieceArgs& pieces, const Grid& grid) {
      const kernels::SoftmaxPieces kernel{.log = plan_.form.log,
                                          .backward = plan_.form.backward,
                                          .type = plan_.dtype(),
                                          .lines = width_,
                                          .from_pieces = pieces.level.totals != nullptr,
                                          .unroll = queue_.limits().unroll_for(kWidestWord),
                                          .variant = variant_};
      args_.pieces = pieces;
      queue_.launch({kernel, grid, args_, {.walk = packs_, .hides_rank = true}});
    };
    levels.for_each(plan_.groups.members, plan_.groups.size, packs_.count(), width_, scratch,
                    queue_.limits(), std::cref(launch));
  }

  void spread() const {
    // Operand `kSerial` has the entry above `pack_bits` bits of pack.
    Axis entries = plan_.along;
    entries.stride[kSerial] = int64_t{1} << args_.pack_bits;
    Walk cells = packs_;
    cells.axes.insert(cells.place_of(entries), entries);
    cells.merge();
    const int unroll = unroll_long(kSpreadUnroll, queue_);
    const kernels::SoftmaxSpread kernel{.log = plan_.form.log,
                                        .backward = plan_.form.backward,
                                        .type = plan_.dtype(),
                                        .lines = width_,
                                        .unroll = unroll,
                                        .variant = variant_};
    for_each_launch(cells, queue_, [&](const Walk& walk) {
      queue_.launch({kernel, grid_for(walk, unroll), args_, {.walk = walk, .hides_rank = true}});
    });
  }

 private:
  const GroupSoftmaxPlan& plan_;
  Queue& queue_;
  Variant variant_;
  // Operand `kSerial` numbers them.
  Walk packs_;
  int width_;
  kernels::GroupSoftmaxArgs args_;
};

}  // namespace

void softmax_groups(const GroupSoftmaxPlan& plan, Queue& queue) {
  const Levels levels(2 * size_of(wide_dtype(plan.dtype())), plan.lines.count(), 1,
                      plan.groups.entries);
  const int64_t level_bytes = round_up(levels.bytes, kWidestWord);
  const int64_t line_bytes = plan.groups.size * levels.total_bytes;
  const int64_t fit =
      std::max<int64_t>(kMostSummaryBytes / std::max<int64_t>(line_bytes, levels.total_bytes), 1);
  const int64_t slab_lines = levels.lanes <= fit ? levels.lanes : floor_pow2(fit);

  const Scratch scratch = queue.scratch(level_bytes + slab_lines * line_bytes);
  levels.clear(scratch.data(), queue);
  for_each_piece(plan.lines, slab_lines, [&](const Walk& lines) {
    Slab slab(plan, lines, scratch.data() + level_bytes, queue);
    slab.summarise(levels, scratch.data());
    slab.spread();
  });
}

}  // namespace strew::gpu
