#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/groups/declarations.h"

namespace strew::kernels {

/// Pads a tile. It sorts last, since the sort is stable.
inline constexpr u32 kNoKey = ~0U;

/// Checks an index, and turns it into members whose group is the whole key. Its parameters are the
/// `KeyConstants`.
template <typename Index, int kCarriedBytes, bool kLabels, typename Walk>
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
      if constexpr (kCarriedBytes != 0) {
        members[i].position = operand<Word<kCarriedBytes>>(walk_, kValues)[at[kValues]];
      }
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      members[i].group |= step_of(i) < end ? group_of(index[i], step_of(i)) : kNoKey;
    }
    if (!kLabels) return;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const u32 group = members[i].group;
      if (step_of(i) >= end) continue;
      args_.labels[step_of(i)] =
          group < args_.table.window.size ? static_cast<i32>(group) : kNoLabel;
    }
  }

  void report() const { guard_.report(); }

 private:
  u32 group_of(i64 index, u32 step) {
    const bool counts =
        !pads(args_.table, index) && guard_.admits(index, step) && holds(args_.table.window, index);
    return static_cast<u32>(counts ? index - args_.table.window.start : args_.table.window.size);
  }

  const KeyArgs& args_;
  const Walk& walk_;
  IndexGuard<Index, Walk> guard_;
};

inline u32 digit_of(u32 key, int pass, int digit_bits) {
  return (key >> (pass * digit_bits)) & ((1U << digit_bits) - 1);
}

}  // namespace strew::kernels
