// The kernel that draws random numbers.
#pragma once

#include "backend/vulkan/kernels/declarations.h"
#include "strew/detail/math/random.h"

namespace strew::math::kernels {

using namespace strew::vulkan::kernels;

struct DrawArgs {
  void* result;
  /// A dropout's input and mask.
  const void* x;
  void* kept;
  u64 seed;
  u64 call;
  /// The bits of `Number`s, or integers.
  u64 a;
  u64 b;
  u64 count;
};

struct Draw {
  static constexpr char kName[] = "draw";
  using Arguments = DrawArgs;

  Constant<Distribution> distribution;
  Constant<DType> type;
  /// The elements that a thread draws, and whether they are an aligned word in memory.
  Constant<int> count;
  Constant<bool> in_words;
  Constant<Variant> variant;
};

}  // namespace strew::math::kernels
