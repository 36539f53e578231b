// Moves between global and shared memory in aligned words, whatever the alignment of the elements.
#pragma once

#include "backend/cuda/kernels/common/pack.cuh"

namespace strew::kernels {

/// Where the elements at `global` lie in `shared`, if words there are to match words in memory. So
/// `shared` needs a word more than the elements take.
template <typename T>
T* aligned_like(const T* global, Word128* shared) {
  return reinterpret_cast<T*>(shared) + misalignment<16 / sizeof(T)>(global);
}

/// The block moves `count` elements: whole words by `move_word`, and those at the ends one by one.
template <typename T, typename MoveWord>
void move_stretch(T* to, const T* from, int count, const MoveWord& move_word) {
  constexpr int kCount = 16 / sizeof(T);
  const auto thread = static_cast<int>(threadIdx.x);
  const int head = min(-misalignment<kCount>(from) & (kCount - 1), count);
  const int words = (count - head) / kCount;
#pragma unroll 4
  for (int w = thread; w < words; w += static_cast<int>(blockDim.x)) {
    move_word(reinterpret_cast<Word128*>(to + head) + w,
              reinterpret_cast<const Word128*>(from + head) + w);
  }
  const int end = thread < head ? thread : thread + words * kCount;
  if (end < count) to[end] = from[end];
}

/// Returns where the elements will be after `finish_copies`.
template <typename T>
const T* stage(Word128* shared, const T* global, int count) {
  T* const staged = aligned_like(global, shared);
  move_stretch(staged, global, count, start_copy);
  return staged;
}

/// `staged` is `aligned_like(global, ...)`.
template <typename T>
void unstage(T* global, const T* staged, int count) {
  move_stretch(global, staged, count,
               [](Word128* to, const Word128* from) { store_whole(to, *from); });
}

/// A word at the edge of a view, with zeros for the bytes outside it.
inline Word128 load_clipped(const Word128* address, const Bounds& bounds) {
  u64 low = 0;
  u64 high = 0;
#pragma unroll 1
  for (int i = 15; i >= 0; --i) {
    const u8* const byte = reinterpret_cast<const u8*>(address) + i;
    high = high << 8 | low >> 56;
    low = low << 8 | (within(bounds, byte, byte + 1) ? *byte : 0);
  }
  return bit_cast<Word128>(Pack<u64, 2>{{low, high}});
}

/// 16 bytes at any address, held as the two aligned words that they lie in.
class Straddle {
 public:
  /// Only bytes [begin, end) are wanted, and only they are sure to be in `bounds`.
  void load(const u8* address, int begin, int end, const Bounds& bounds) {
    shift_ = misalignment<16>(address);
    const auto* const words = reinterpret_cast<const Word128*>(address - shift_);
    if (within(bounds, words, words + 2)) {
      if (shift_ + begin < 16) low_ = load_constant(words);
      if (shift_ + end > 16) high_ = load_constant(words + 1);
    } else {
      low_ = load_clipped(words, bounds);
      high_ = load_clipped(words + 1, bounds);
    }
  }

  Word128 bytes() const {
    u32 parts[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) parts[i] = (i < 4 ? low_ : high_).parts[i % 4];
#pragma unroll
    for (int i = 0; i < 6; ++i) parts[i] = (shift_ & 8) != 0 ? parts[i + 2] : parts[i];
#pragma unroll
    for (int i = 0; i < 5; ++i) parts[i] = (shift_ & 4) != 0 ? parts[i + 1] : parts[i];
    Word128 word;
#pragma unroll
    for (int i = 0; i < 4; ++i) word.parts[i] = __funnelshift_r(parts[i], parts[i + 1], 8 * shift_);
    return word;
  }

 private:
  Word128 low_ = {};
  Word128 high_ = {};
  int shift_ = 0;
};

}  // namespace strew::kernels
