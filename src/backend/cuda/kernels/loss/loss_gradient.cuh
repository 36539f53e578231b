#pragma once

#include "backend/cuda/kernels/loss/labels.cuh"

namespace strew::kernels {

// loss_gradient: the gradient of each label's element.
//
// Work:      a thread to a label. With kWritesZeros it writes every class.
// Requires:  without kWritesZeros, an output that is already zero.
// Result:    a bad label counts as ignored.
// Compiled:  per T, Index, kWritesZeros and class of walk.
template <typename T, typename Index, bool kWritesZeros, typename Walk>
__global__ void __launch_bounds__(kThreads)
    loss_gradient(const __grid_constant__ LabelArgs args, const __grid_constant__ Walk walk) {
  const TableArgs& classes = args.classes;
  IndexGuard<Index, Walk> guard(classes, walk);
  Share<1, Walk>(walk).for_each([&](int /*u*/, const Place<typename Walk::Offset>& at) {
    i64 label = guard.read(at);
    const bool counts = guard.admits(label, at.step) && !pads(classes, label);
    auto grad = convert<Wide<T>>(operand<T>(walk, kValues)[at[kValues]]);
    if (args.is_mean) {
      const auto total = convert<Wide<T>>(*static_cast<const T*>(args.total_weight));
      const bool is_infinite = fmax(total, -total) == infinity<Wide<T>>();
      grad /= is_infinite && args.wide_total != nullptr ? *args.wide_total : total;
    }
    const T own = convert<T>(counts ? -grad * weight_of<T>(args, label) : 0);

    T* const line = operand<T>(walk, kTable) + at[kTable];
    if constexpr (kWritesZeros) {
      for (i64 c = 0; c < classes.bound; ++c) line[c * classes.stride] = c == label ? own : T{};
    } else if (counts) {
      line[label * classes.stride] = own;
    }
  });
  guard.report();
}

}  // namespace strew::kernels
