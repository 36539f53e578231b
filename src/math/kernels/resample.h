// The kernel that pools and upsamples.
#pragma once

#include "backend/vulkan/kernels/declarations.h"
#include "strew/detail/math/resample.h"

namespace strew::math::kernels {

using namespace strew::vulkan::kernels;

/// Its walk's operands count elements: `kOut`, `kInput` at a channel's first place, and these.
inline constexpr int kChannel = 2;
inline constexpr int kPlace = 3;

/// A spatial dimension. Its input and output are those of the forward pass.
struct FilterAxis {
  /// Of the tensor that is read.
  i64 stride;
  /// The bits of a `Number`: the input's steps for each of the output's.
  u64 scale;
  i32 inputs;
  i32 outputs;
  i32 size;
  i32 step;
  i32 padding;
  i32 dilation;
};

struct ResampleArgs {
  void* written;
  const void* source;
  void* positions;
  /// The fastest first.
  FilterAxis axes[3];
  /// From one channel to the next.
  i64 written_stride;
  i64 source_stride;
  i32 channels;
  i32 divisor;
  Flag aligns_corners;
  Flag counts_padding;
};

struct Resample {
  static constexpr char kName[] = "resample";
  using Arguments = ResampleArgs;

  Constant<Filter> filter_kind;
  Constant<bool> backward;
  Constant<DType> type;
  Constant<int> dimensions;
  /// The channels that a thread takes, and whether they are one word in both tensors.
  Constant<int> count;
  Constant<bool> in_words;
  Constant<Variant> variant;
};

}  // namespace strew::math::kernels
