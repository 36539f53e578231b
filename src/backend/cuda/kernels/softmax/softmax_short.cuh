#pragma once

#include "backend/cuda/kernels/common/stage.cuh"
#include "backend/cuda/kernels/common/walk.cuh"
#include "backend/cuda/kernels/softmax/declarations.h"
#include "backend/cuda/kernels/softmax/softmax.cuh"

namespace strew::kernels {

// softmax_short: softmax of short lines in a dense tensor, a thread to a line.
//
// Work:      a block stages many lines as one stretch of memory, works on them in shared memory,
//            and writes one stretch. So memory sees whole words, however short or odd a line is.
// Requires:  if kCount is above 1, lines that are rows of whole aligned packs.
// Result:    the same bits for the same line, wherever it lies.
// Compiled:  per form, types and kCount.
// Otherwise: softmax_lines.
template <bool kLog, bool kBackward, typename Out, typename In, int kCount>
__global__ void __launch_bounds__(kThreads)
    softmax_short(const SoftmaxShortArgs args, const __grid_constant__ List elements) {
  using Form = FormOf<kLog, kBackward, Out, In, 1>;
  using Read = Pack<In, kCount>;
  using Written = Pack<Out, kCount>;
  const i64 first = i64{blockIdx.x} * args.tile;
  const auto count = static_cast<int>(min(elements.count - first, i64{args.tile}));
  const auto shared = [&](int k) { return dynamic_shared_memory<Word128>() + args.first_word[k]; };
  const auto staged = [&](int k) {
    return reinterpret_cast<const Read*>(stage(shared(k), operand<In>(elements, k) + first, count));
  };
  const Read* const inputs = staged(kInput);
  const Read* const saveds = Form::kReadsSaved ? staged(kSaved) : inputs;
  Out* const out = operand<Out>(elements, kOut) + first;
  Out* const results = aligned_like(out, shared(kOut));
  finish_copies();

  const int packs = args.length / kCount;
  const int stride = kCount > 1 ? 1 : args.lines.value;
  for (auto line = static_cast<int>(threadIdx.x); line * args.length < count;
       line += static_cast<int>(blockDim.x)) {
    const int slab = kCount > 1 ? line : args.lines.quotient(line);
    const int start = line + slab * (packs - 1) * stride;
    // Calls `visit(at, element)` on each pack, where `element(f, i)` applies f to its element i.
    const auto for_each_pack = [&](const auto& visit) {
#pragma unroll(kCount > 2 ? 1 : 4 / kCount)
      for (int p = 0; p < packs; ++p) {
        const int at = start + p * stride;
        const auto input = bit_cast<Read>(reinterpret_cast<const Word<sizeof(Read)>*>(inputs)[at]);
        const auto saved = bit_cast<Read>(reinterpret_cast<const Word<sizeof(Read)>*>(saveds)[at]);
        visit(at, [&](const auto& f, int i) {
          return f(0, convert<Wide<In>>(input[i]), convert<Wide<In>>(saved[i]));
        });
      }
    };
    const auto summary = Form::Summary::of([&](const auto& visit) {
      for_each_pack([&](int /*at*/, const auto& element) {
#pragma unroll
        for (int i = 0; i < kCount; ++i) element(visit, i);
      });
    });
    const Form form(summary, args.safe);
    for_each_pack([&](int at, const auto& element) {
      reinterpret_cast<Written*>(results)[at] =
          Written::of([&](int i) { return element(form, i); });
    });
  }
  __syncthreads();
  unstage(out, results, count);
}

}  // namespace strew::kernels
