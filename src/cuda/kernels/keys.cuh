#pragma once

#include "cuda/kernels/bad_index.cuh"
#include "cuda/kernels/group_arguments.h"

namespace strew::kernels {

/// Pads a tile. It sorts last, since the sort is stable.
inline constexpr u32 kNoKey = ~0U;

/// As `Carried`, it asks for each entry's label too.
struct Labelled;

/// Checks an index, and turns it into members whose group is the whole key. Unless Carried is void
/// or `Labelled`, they hold a value of that type in place of a position.
template <typename Index, typename Carried, typename Walk>
class KeyReader {
 public:
  using Offset = typename Walk::Offset;

  KeyReader(const KeyArgs& args, const Walk& walk)
      : args_(args), walk_(walk), guard_(args.table, walk) {}

  /// Reads step `step_of(i)` of the walk into `members[i]`, or padding if that is `end` or more.
  template <int kCount, typename StepOf>
  void read(Member (&members)[kCount], u32 end, u32 first_lane, const StepOf& step_of) {
    i64 index[kCount];
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const auto at = locate(walk_, static_cast<Offset>(step_of(i)));
      members[i] = {(static_cast<u32>(at[kLane]) - first_lane) << args_.group_bits,
                    static_cast<u32>(at[kEntry])};
      if (step_of(i) >= end) continue;
      index[i] = guard_.read(at);
      if constexpr (!kSame<Carried, void> && !kSame<Carried, Labelled>) {
        members[i].position = operand<Carried>(walk_, kValues)[at[kValues]];
      }
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      members[i].group |= step_of(i) < end ? group_of(index[i], step_of(i)) : kNoKey;
    }
    if (!kSame<Carried, Labelled>) return;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const u32 group = members[i].group;
      if (step_of(i) >= end) continue;
      args_.labels[step_of(i)] = group < args_.window.size ? static_cast<i32>(group) : kNoLabel;
    }
  }

  void report() const { guard_.report(); }

 private:
  u32 group_of(i64 index, u32 step) {
    const bool counts =
        !args_.table.pads(index) && guard_.admits(index, step) && args_.window.holds(index);
    return static_cast<u32>(counts ? index - args_.window.start : args_.window.size);
  }

  const KeyArgs& args_;
  const Walk& walk_;
  IndexGuard<Index, Walk> guard_;
};

inline u32 digit_of(u32 key, int pass, int digit_bits) {
  return (key >> (pass * digit_bits)) & ((1U << digit_bits) - 1);
}

}  // namespace strew::kernels
