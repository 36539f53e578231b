#pragma once

#include "backend/cuda/kernels/common/pack.cuh"
#include "backend/cuda/kernels/common/walk.cuh"
#include "backend/cuda/kernels/softmax/softmax.cuh"
#include "backend/gpu/kernels/softmax.h"

namespace strew::kernels {

/// One thread's share of a chunk of a line, held in registers as `kSlots` packs. A pack is `kAlong`
/// columns of a dense row, or one column of `kLines` neighbouring lines.
///
/// A team of threads shares the line. Along rows its members are neighbours; along other dimensions
/// the teams are, so that a warp reads neighbouring elements either way.
template <bool kLog, bool kBackward, typename Out, typename In, int kAlong, int kLines, int kSlots,
          typename Walk>
class Chunk {
 public:
  using Offset = typename Walk::Offset;
  using Form = FormOf<kLog, kBackward, Out, In, kLines>;
  using Summary = typename Form::Summary;

  static Team team_of(const SoftmaxArgs& args) {
    return Team({args.team.members_log2, kAlong > 1 ? 0 : args.team.spacing_log2});
  }

  /// A team past the last line has no columns, but still keeps the block's barriers.
  Chunk(const SoftmaxArgs& args, const Walk& lines, const Team& team)
      : args_(args), leap_(team.members() * kAlong) {
    const auto line = team.number<Offset>();
    const bool live = line < static_cast<Offset>(lines.count);
    const Place<Offset> at = locate(lines, live ? line : 0);
    out_ = operand<Out>(lines, kOut) + at[kOut];
    input_ = operand<In>(lines, kInput) + at[kInput];
    saved_ = operand<In>(lines, kSaved) + at[kSaved];
    length_ = live ? static_cast<Offset>(args.extent) : -kAlong;
    start_ = team.member() * kAlong - misalignment<kAlong>(out_);
  }

  void load(Offset chunk) {
    first_ = start_ + chunk * (leap_ * kSlots);
    if (!has_packs(input_, kInput, args_.input_bounds) ||
        (Form::kReadsSaved && !has_packs(saved_, kSaved, args_.saved_bounds))) {
      load_each([&](const In* line, int k, Offset at) {
        return slot(at).template load<In>(line + at * stride(k), stride(k), padding());
      });
      return;
    }
    // Nothing looks at a pack until all are on their way.
    load_each([&](const In* line, int k, Offset at) {
      using Whole = Word<sizeof(Held)>;
      auto word = bit_cast<Whole>(Held::of([](int /*i*/) { return padding(); }));
      if (at < length_) word = *reinterpret_cast<const Whole*>(line + offset(k, at));
      return bit_cast<Held>(word);
    });
    if constexpr (kAlong > 1) {
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        if (column(s) >= length_ || (column(s) + kAlong <= length_ && (s > 0 || first_ >= 0)))
          continue;
        slot(column(s)).pad(inputs_[s], padding());
        if constexpr (Form::kReadsSaved) slot(column(s)).pad(saveds_[s], padding());
      }
    }
  }

  Summary summarise() {
    return Summary::of([&](const auto& visit) {
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        // A line just past a power of two leaves most warps' last slot empty.
        if (kAlong > 1 && s == kSlots - 1 && column(s) >= length_) break;
#pragma unroll
        for (int i = 0; i < kCount; ++i) apply(visit, s, i);
        keep_packed(inputs_[s]);
        if constexpr (Form::kReadsSaved) keep_packed(saveds_[s]);
      }
    });
  }

  void store(const Form& form) const {
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      if (column(s) >= length_) break;
      slot(column(s)).store(out_ + offset(kOut, column(s)),
                            Pack<Out, kCount>::of([&](int i) { return apply(form, s, i); }));
    }
  }

 private:
  static constexpr int kCount = kAlong * kLines;
  using Held = Pack<In, kCount>;

  static In padding() { return convert<In>(Form::padding()); }
  Offset column(int s) const { return first_ + s * leap_; }
  Offset stride(int k) const { return static_cast<Offset>(args_.stride[k]); }
  Offset offset(int k, Offset at) const { return kAlong > 1 ? at : at * stride(k); }
  Slot<kCount> slot(Offset at) const {
    return kAlong > 1 ? Slot<kCount>(at, length_) : Slot<kCount>();
  }

  /// Whether all of the line's slots can be loaded whole, even those that reach outside it.
  bool has_packs(const In* line, int k, const Bounds& bounds) const {
    if constexpr (kAlong == 1) return true;
    const int head = misalignment<kAlong>(out_);
    return stride(k) == 1 && misalignment<kAlong>(line) == head &&
           within(bounds, line - head, line - head + ((head + length_ + kAlong - 1) & -kAlong));
  }

  /// Widened elements would not fit in the registers.
  static void keep_packed(Held& pack) {
    if constexpr (kShortFloat<In> && kCount > 1) {
      for (u32& unit : pack.units) forget_derived(unit);
    }
  }

  template <typename Load>
  void load_each(const Load& load) {
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      inputs_[s] = load(input_, kInput, column(s));
      if constexpr (Form::kReadsSaved) saveds_[s] = load(saved_, kSaved, column(s));
    }
  }

  template <typename Function>
  auto apply(const Function& function, int s, int i) const {
    return function(i % kLines, convert<Wide<In>>(inputs_[s][i]),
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
  Held inputs_[kSlots] = {};
  Held saveds_[kSlots] = {};
};

}  // namespace strew::kernels
