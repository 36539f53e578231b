#pragma once

#include "cuda/kernels/pack.cuh"
#include "cuda/kernels/softmax.cuh"
#include "cuda/kernels/walk.cuh"

namespace strew::kernels {

/// One thread's share of one chunk of a line, held in registers.
template <typename Form, typename Out, typename In, int kCount, int kSlots, typename Offset>
class Chunk {
 public:
  template <typename Walk>
  Chunk(const SoftmaxArgs& args, const Walk& lines, const Team& team, Offset line)
      : args_(args), leap_(team.members() * kCount) {
    // A team past the last line has no columns, but still keeps the block's barriers.
    const bool live = line < static_cast<Offset>(lines.count);
    const Place<Offset> at = locate(lines, live ? line : 0);
    out_ = operand<Out>(lines, kOut) + at[kOut];
    input_ = operand<In>(lines, kInput) + at[kInput];
    saved_ = operand<In>(lines, kSaved) + at[kSaved];
    length_ = live ? static_cast<Offset>(args.length) : -kCount;
    start_ = team.member() * kCount - misalignment<kCount>(out_);
  }

  void load(Offset chunk) {
    first_ = start_ + chunk * (leap_ * kSlots);
    const In padding = convert<In>(Form::padding());
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      const Slot<kCount> slot(column(s), length_);
      inputs_[s] = slot.load(input_ + column(s) * stride(kInput), stride(kInput), padding);
      if constexpr (Form::kReadsSaved) {
        saveds_[s] = slot.load(saved_ + column(s) * stride(kSaved), stride(kSaved), padding);
      }
    }
  }

  /// Calls `visit(input, saved)` on each element held, padding included.
  template <typename Visit>
  void for_each(const Visit& visit) const {
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) apply(visit, s, i);
    }
  }

  void store(const Form& form) const {
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      if (column(s) >= length_) break;
      Slot<kCount>(column(s), length_)
          .store(out_ + column(s) * (kCount > 1 ? 1 : stride(kOut)),
                 Pack<Out, kCount>::of([&](int i) { return apply(form, s, i); }));
    }
  }

 private:
  Offset column(int s) const { return first_ + s * leap_; }
  Offset stride(int k) const { return static_cast<Offset>(args_.stride[k]); }

  template <typename Function>
  auto apply(const Function& function, int s, int i) const {
    return function(convert<Wide<In>>(inputs_[s][i]),
                    Form::kReadsSaved ? convert<Wide<In>>(saveds_[s][i]) : 0);
  }

  const SoftmaxArgs& args_;
  int leap_;
  Out* out_;
  const In* input_;
  const In* saved_;
  Offset length_;
  Offset start_;
  Offset first_ = 0;
  Pack<In, kCount> inputs_[kSlots] = {};
  Pack<In, kCount> saveds_[kSlots] = {};
};

// softmax_lines: softmax along any dimension of any layout, a team of threads to a line.
//
// Work:      each member holds kSlots slots of kCount elements in registers. A line that fits is
//            read once. A longer one is read in chunks, then again from its end, which the caches
//            still hold. Along rows the members are neighbours; along other dimensions the teams
//            are, so that a warp reads neighbouring elements either way.
// Requires:  dense output lines, unless kCount is 1. The grid's second dimension counts the parts
//            of a line; if there are several, `summaries` has room for one of each.
// Result:    the same bits on any device, for the same shape and alignment.
// Compiled:  per form, types, kCount, kSlots and class of walk. Teams are shaped at run time.
template <bool kLog, bool kBackward, typename Out, typename In, int kCount, int kSlots,
          typename Walk>
__global__ void __launch_bounds__(kMostThreads)
    softmax_lines(const SoftmaxArgs args, const __grid_constant__ Walk lines) {
  using Offset = typename Walk::Offset;
  using Form = Select<kBackward, Backward<Wide<In>, kLog, kShortFloat<Out>>,
                      Forward<Wide<In>, kLog, kShortFloat<Out>>>;
  using Summary = typename Form::Summary;
  const Team team(args.team);
  const auto line = team.number<Offset>();
  Chunk<Form, Out, In, kCount, kSlots, Offset> chunk(args, lines, team, line);

  const auto per_part = static_cast<Offset>(args.chunks_per_part);
  const Offset begin = static_cast<Offset>(blockIdx.y) * per_part;
  const Offset end = min(begin + per_part, static_cast<Offset>(args.chunks));
  const bool live = line < static_cast<Offset>(lines.count);
  Summary* const of_parts = static_cast<Summary*>(args.summaries) + i64{line} * gridDim.y;

  Summary summary;
  if (args.phase != SoftmaxPhase::Finish) {
    for (Offset c = begin; c < end; ++c) {
      chunk.load(c);
      summary.absorb([&](const auto& visit) { chunk.for_each(visit); });
    }
  } else if (live) {
#pragma unroll 1
    for (u32 p = team.member(); p < gridDim.y; p += team.members()) summary.merge(of_parts[p]);
  }
  summary.merge_across(team);
  if (args.phase == SoftmaxPhase::Summarise) {
    if (live && team.member() == 0) of_parts[blockIdx.y] = summary;
    return;
  }

  const Form form(summary);
  for (Offset c = end - 1; c >= begin; --c) {
    if (c < end - 1 || args.phase == SoftmaxPhase::Finish) chunk.load(c);
    chunk.store(form);
  }
}

}  // namespace strew::kernels
