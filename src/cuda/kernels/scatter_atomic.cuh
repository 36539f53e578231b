#pragma once

#include "cuda/kernels/atomics.cuh"
#include "cuda/kernels/bad_index.cuh"

namespace strew::kernels {

// scatter_atomic: the scatter that takes any layout, one atomic operation for each step.
//
// Work:      a step is kCount neighbouring values with one index, converted to T and reduced into
//            the table. `Set` stores words instead.
// Requires:  T is a wide type, or anything for `Set`. Packs above 1 are aligned on both sides.
// Result:    depends on the order of arrival, unless the reduction commutes exactly.
// Compiled:  per reducer, types, kCount and class of walk.
// Otherwise: bincount_shared, for a sum into few bins.
template <typename Op, typename T, typename Value, typename Index, int kCount, typename Walk>
__global__ void __launch_bounds__(kThreads)
    scatter_atomic(const ScatterArgs args, const __grid_constant__ Walk walk) {
  using Offset = typename Walk::Offset;
  using Values = Pack<Value, kCount>;
  constexpr int kUnroll = unroll_for(sizeof(Values));
  const Value* const values = operand<Value>(walk, kValues);
  IndexGuard<Index, Walk> guard(args.table, walk);

  i64 index[kUnroll];
  Values pack[kUnroll];
  const Share<kUnroll, Walk> share(walk);
  share.for_each([&](int u, const Place<Offset>& at) {
    index[u] = guard.read(at);
    pack[u] = leading<Values>(args.constant);
    if (values != nullptr) {
      pack[u] = load_streaming(reinterpret_cast<const Values*>(values + at[kValues]));
    }
  });

  const auto prepared = [&](Value value) {
    T result = convert<T>(conjugate_if<T>(args.conjugate, value));
    if constexpr (kSame<Op, Sum>) {
      if (args.has_alpha) result = Prod::apply(result, leading<T>(args.alpha));
    }
    return result;
  };
  share.for_each([&](int u, const Place<Offset>& at) {
    if (!guard.admits(index[u], at.step)) return;
    const i64 row = index[u] - args.window_start;
    if (static_cast<u64>(row) >= static_cast<u64>(args.window_size)) return;
    const Offset offset = static_cast<Offset>(row) * static_cast<Offset>(args.table.stride);
    reduce_atomic<Op>(operand<T>(walk, kTable) + (at[kTable] + offset),
                      Pack<T, kCount>::of([&](int i) { return prepared(pack[u][i]); }));
  });
  guard.report();
}

}  // namespace strew::kernels
