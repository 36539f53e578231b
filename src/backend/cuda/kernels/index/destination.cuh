#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/groups/totals.cuh"
#include "backend/cuda/kernels/index/declarations.h"

namespace strew::kernels {

template <typename Value, int kCount, typename Walk>
Pack<Value, kCount> values_at(const ValueArgs& args, const Line<Walk>& line,
                              typename Walk::Offset entry) {
  return read_values<kCount>(args, line.data[kValues] == nullptr,
                             line.template at<Value>(kValues, entry));
}

/// One pack of the table, which one thread alone reduces into.
template <typename Op, typename T, typename Value, int kCount, typename Walk>
class Destination {
 public:
  using Offset = typename Walk::Offset;
  using Total = Totals<Op, Wide<T>, kCount, /*kRanked=*/false>;

  /// It starts to load the old value.
  Destination(const EntryArgs& args, const Line<Walk>& line, i64 slot)
      : args_(args.values),
        line_(line),
        target_(reinterpret_cast<Elements*>(line.template at<T>(kTable, 0) +
                                            slot * args.table.stride)) {
    if (reads_self()) self_ = *target_;
  }

  /// Adds the `count` entries that `next()` gives, in order and kUnroll loads at a time.
  template <int kUnroll, typename Next>
  Total reduce(int count, const Next& next, Total total = Total::identity()) const {
    for (; count > 0; count -= kUnroll) {
      Pack<Value, kCount> packs[kUnroll];
#pragma unroll
      for (int u = 0; u < kUnroll; ++u) {
        if (u >= count) break;
        packs[u] = values_at<Value, kCount>(args_, line_, next());
      }
#pragma unroll
      for (int u = 0; u < kUnroll; ++u) {
        if (u < count) total.add(prepared<Op, Wide<T>>(args_, packs[u]));
      }
    }
    return total;
  }

  void settle(const Total& total, int count) const {
    store_whole(target_, total.settled(self_, count, reads_self(), args_.mean));
  }

 private:
  using Elements = Pack<T, kCount>;

  bool reads_self() const { return !kSame<Op, Set> && args_.include_self; }

  const ValueArgs& args_;
  const Line<Walk>& line_;
  Elements* target_;
  Elements self_ = {};
};

}  // namespace strew::kernels
