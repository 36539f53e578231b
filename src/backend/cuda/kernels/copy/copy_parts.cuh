#pragma once

#include "backend/cuda/kernels/common/stage.cuh"
#include "backend/cuda/kernels/common/warp.cuh"

namespace strew::kernels {

inline int word_log2(const PartArgs& part) { return static_cast<int>(part.form % kPacked); }

/// The steps along an axis.
inline u32 steps_along(const PartArgs& part, int d) {
  const int words_log2 = d == 0 && part.form >= kPacked ? 4 - word_log2(part) : 0;
  return ((part.extent[d] - 1) >> words_log2) + 1;
}

/// How many of the part's steps start below `address`.
template <int kAxes>
u32 steps_below(const PartArgs& part, u64 address) {
  const i64 words = static_cast<i64>(address - reinterpret_cast<u64>(part.dst)) >> word_log2(part);
  if (words <= 0) return 0;
  auto last = static_cast<u32>(min(words, i64{0x7fffffff}) - 1);
  u32 steps = 0;
#pragma unroll
  for (int d = kAxes - 1; d >= 0; --d) {
    const u32 along = min(last / part.dst_stride[d], steps_along(part, d) - 1);
    steps = steps * steps_along(part, d) + along;
    last -= along * part.dst_stride[d];
  }
  return steps + 1;
}

/// From a part's steps to their offsets, by leaps and quotients as in a `DeviceWalk`.
template <int kAxes>
class PartWalk {
 public:
  /// Unsigned, because partial sums may wrap.
  struct Step {
    u32 dst;
    u32 src;
    u32 column;
  };

  explicit PartWalk(const PartArgs& part) : columns_(steps_along(part, 0)) {
    dst_[0] = part.dst_stride[0];
    src_[0] = part.src_stride[0];
#pragma unroll
    for (int d = 1; d < kAxes; ++d) {
      const u32 faster = steps_along(part, d - 1);
      dst_[d] = part.dst_stride[d] - faster * part.dst_stride[d - 1];
      src_[d] = part.src_stride[d] - faster * part.src_stride[d - 1];
      multiplier_[d - 1] = part.multiplier[d - 1];
      shift_[d - 1] = 31 - __clz((faster - 1) | 1);
    }
  }

  Step locate(u32 step) const {
    Step at{step * dst_[0], step * src_[0], step};
#pragma unroll
    for (int d = 1; d < kAxes; ++d) {
      step = multiply_high(step, multiplier_[d - 1]) >> shift_[d - 1];
      at.dst += step * dst_[d];
      at.src += step * src_[d];
      if (d == 1) at.column -= step * columns_;
    }
    return at;
  }

 private:
  u32 columns_;
  u32 dst_[kAxes];
  u32 src_[kAxes];
  u32 multiplier_[kAxes - 1];
  u32 shift_[kAxes - 1];
};

/// A warp's share of a tile. The warps take chunks of steps in turn, from one part to the next.
template <int kAxes>
class TileWriter {
 public:
  /// `tile` stands for the destination from `address` on.
  TileWriter(u8* tile, u64 address, const Bits& pattern)
      : tile_(tile), address_(address), pattern_(pattern) {}

  /// A step is kCount words of T.
  template <typename T, int kCount = 1>
  void write(const PartArgs& part, u32 begin, u32 end) {
    constexpr int kUnroll = sizeof(T) * kCount < 8 ? 8 : 4;
    constexpr u32 kChunk = kWarp * kUnroll;
    u32 first = begin + turn_ * kChunk + lane_number();
    turn_ = (turn_ - (end - begin + kChunk - 1) / kChunk) % kWarps;
    if (first >= end) return;
    const PartWalk<kAxes> walk(part);
    const auto origin = static_cast<u32>(reinterpret_cast<u64>(part.dst) - address_);
    const auto* const src = static_cast<const T*>(part.src);
#pragma unroll 1
    for (; first < end; first += kWarps * kChunk) {
      Pack<T, kCount> packs[kUnroll];
      Slot<kCount> slots[kUnroll];
      i32 places[kUnroll];
#pragma unroll
      for (int u = 0; u < kUnroll; ++u) {
        const auto at = walk.locate(min(first + u * kWarp, end - 1));
        places[u] = static_cast<i32>(origin + at.dst * u32{sizeof(T)});
        if (kCount > 1)
          slots[u] = {static_cast<i32>(at.column * kCount), static_cast<i32>(part.extent[0])};
        packs[u] = leading<Pack<T, kCount>>(pattern_);
        if (kCount > 1 || src != nullptr)
          packs[u] = slots[u].load(src + static_cast<i32>(at.src), 1);
      }
#pragma unroll
      for (int u = 0; u < kUnroll; ++u) {
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
          if (first + u * kWarp >= end || !slots[u].holds(i)) continue;
          reinterpret_cast<T*>(tile_ + places[u])[i] = packs[u][i];
        }
      }
    }
  }

 private:
  static constexpr u32 kWarps = kThreads / kWarp;

  u8* tile_;
  u64 address_;
  const Bits& pattern_;
  u32 turn_ = threadIdx.x / kWarp;
};

// copy_parts: the copies and fills of a join, in one launch.
//
// Work:      a block takes a tile of the destination, and each part's steps that reach into it. A
//            staged tile leaves in whole words, however the parts cut them.
// Requires:  if staged, shared memory for the tile and a word at either end, where packs may spill.
//            Otherwise no part is packed.
// Compiled:  per kStaged and kAxes.
// Otherwise: a copy or a fill for each part.
template <bool kStaged, int kAxes>
__global__ void __launch_bounds__(kThreads, 4) copy_parts(const __grid_constant__ PartsArgs args) {
  __shared__ u32 ends[2 * kMostParts];
  const u64 first = args.bounds.begin / 16 * 16 + u64{blockIdx.x} * args.tile_bytes;
  if (threadIdx.x < 2 * args.count) {
    const PartArgs& part = args.parts[threadIdx.x / 2];
    const u64 earliest = first - (part.form >= kPacked ? 16 : 0);
    ends[threadIdx.x] =
        steps_below<kAxes>(part, threadIdx.x % 2 == 0 ? earliest : first + args.tile_bytes);
  }
  __syncthreads();

  u8* const tile = kStaged ? dynamic_shared_memory<u8>() + 16 : reinterpret_cast<u8*>(first);
  TileWriter<kAxes> writer(tile, first, args.pattern);
  for (u32 p = 0; p < args.count; ++p) {
    const PartArgs& part = args.parts[p];
    const u32 begin = ends[2 * p];
    const u32 end = ends[2 * p + 1];
    if (begin == end) continue;
    switch (kStaged ? part.form : part.form % kPacked) {
      case 0: writer.template write<u8>(part, begin, end); break;
      case 1: writer.template write<u16>(part, begin, end); break;
      case 2: writer.template write<u32>(part, begin, end); break;
      case 3: writer.template write<u64>(part, begin, end); break;
      case kPacked: writer.template write<u8, 16>(part, begin, end); break;
      case kPacked + 1: writer.template write<u16, 8>(part, begin, end); break;
      case kPacked + 2: writer.template write<u32, 4>(part, begin, end); break;
      case kPacked + 3: writer.template write<u64, 2>(part, begin, end); break;
      default: writer.template write<Word128>(part, begin, end);
    }
  }
  if constexpr (kStaged) {
    __syncthreads();
    const u64 begin = max(first, args.bounds.begin);
    const u64 end = min(first + args.tile_bytes, args.bounds.end);
    unstage(reinterpret_cast<u8*>(begin), tile + (begin - first), static_cast<int>(end - begin));
  }
}

}  // namespace strew::kernels
