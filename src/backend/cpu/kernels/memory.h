// What all kernels share about memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "backend/cpu/runtime/machine.h"

namespace strew::cpu {

/// An opaque element, which may alias any type and lie at any address.
template <int kBytes>
struct [[gnu::may_alias]] Word {
  std::array<std::byte, kBytes> bytes;
};

/// Calls `visitor.operator()<Word<bytes>>()`.
template <typename Visitor>
auto visit_word(int bytes, Visitor&& visitor) {
  switch (bytes) {
    case 1: return visitor.template operator()<Word<1>>();
    case 2: return visitor.template operator()<Word<2>>();
    case 4: return visitor.template operator()<Word<4>>();
    case 8: return visitor.template operator()<Word<8>>();
    default: return visitor.template operator()<Word<16>>();
  }
}

/// Streaming stores skip the caches, and so need not read the lines that they overwrite.
enum class Stores : uint8_t { Cached, Streaming };

/// Rows that are this many bytes apart, or more, may all fall into a few sets of the cache.
inline constexpr int64_t kNearRows = 512;

/// How much of a cache each of many elements occupies if they lie `stride` bytes apart. That is
/// more than a line if the stride's factors of two leave some of the cache's sets unused.
inline int64_t cache_share(int64_t stride) {
  constexpr int64_t kPage = 4096;
  return std::clamp(stride & -stride, kCacheLine, kPage);
}

/// The prefetch distance in bytes: twice what a core reads during one memory latency.
inline constexpr int64_t kLookahead = 4096;

/// Prefetches the cache line `offset` bytes past `base`, which need not be mapped.
[[gnu::always_inline]] inline void prefetch(const void* base, uint64_t offset = 0) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + offset));
}

/// The same, but only as far as the L2 cache.
[[gnu::always_inline]] inline void prefetch_l2(const void* base, uint64_t offset = 0) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + offset), 0,
                     2);
}

/// Prefetches every cache line of a run.
[[gnu::always_inline]] inline void prefetch_run(const void* run, int64_t bytes) {
  for (int64_t offset = 0; offset < bytes; offset += kCacheLine) prefetch(run, offset);
  prefetch(run, bytes - 1);
}

/// The prefetch distance in rows of `bytes`. Scattered rows defeat the hardware prefetcher and may
/// each miss the TLB, so they need a longer distance than a sequential read.
inline int64_t rows_ahead(int64_t bytes, int64_t most) {
  constexpr uint32_t kLead = 2 * kLookahead;
  return std::min<int64_t>((kLead - 1) / static_cast<uint32_t>(bytes) + 1, most);
}

}  // namespace strew::cpu
