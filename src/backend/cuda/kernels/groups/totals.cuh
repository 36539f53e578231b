// A pack's running reduction, in registers or between the levels of a reduction.
#pragma once

#include "backend/cuda/kernels/common/values.cuh"

namespace strew::kernels {

/// With `kRanked`, it also keeps the position of each element's winner.
template <typename Reducer, typename T, int kCount, bool kRanked>
struct Totals {
  using Op = Reducer;
  using Number = T;

  Numbers<T, kCount> numbers;

  static Totals identity() {
    return {Numbers<T, kCount>::of([](int /*i*/) { return Op::template identity<T>(); })};
  }

  void add(const Numbers<T, kCount>& later, u32 /*position*/ = 0) {
    numbers = numbers.template reduced<Op>(later);
  }
  void add(const Totals& later) { add(later.numbers); }

  template <typename Element>
  Pack<Element, kCount> settled(const Pack<Element, kCount>& self, u32 entries, bool include_self,
                                bool mean) const {
    return Pack<Element, kCount>::of(
        [&](int i) { return settle<Op>(self[i], numbers[i], entries, include_self, mean); });
  }
};

template <typename Op, typename T, int kCount>
struct Totals<Op, T, kCount, true> : Totals<Op, T, kCount, false> {
  using Plain = Totals<Op, T, kCount, false>;
  static constexpr u32 kNone = ~0U;

  Numbers<u32, kCount> winners;

  static Totals identity() {
    return {Plain::identity(), Numbers<u32, kCount>::of([](int /*i*/) { return kNone; })};
  }

  void add(const Numbers<T, kCount>& later, u32 position) {
    add({{later}, Numbers<u32, kCount>::of([&](int /*i*/) { return position; })});
  }
  void add(const Totals& later) {
    winners = Numbers<u32, kCount>::of([&](int i) {
      const bool wins = winners[i] == kNone || Op::beats(later.numbers[i], this->numbers[i]);
      return wins ? later.winners[i] : winners[i];
    });
    Plain::add(later.numbers);
  }

  template <typename Element>
  void name_winners(i64* first, i64 stride, const Pack<Element, kCount>& self,
                    bool include_self) const {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (include_self && !Op::beats(this->numbers[i], convert<T>(self[i]))) continue;
      first[i * stride] = winners[i];
    }
  }
};

}  // namespace strew::kernels
