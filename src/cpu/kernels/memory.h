// What all kernels share about memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/limits.h"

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

/// How far ahead to prefetch: what a core reads in the time that memory takes to answer, twice
/// over.
inline constexpr int64_t kLookahead = 4096;

/// Starts to fetch the line `offset` bytes past `base`, which need not exist.
[[gnu::always_inline]] inline void prefetch(const void* base, uint64_t offset = 0) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + offset));
}

/// The same, but only as far as the L2 cache.
[[gnu::always_inline]] inline void prefetch_far(const void* base, uint64_t offset = 0) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + offset), 0,
                     2);
}

/// Starts to fetch every line of a run.
[[gnu::always_inline]] inline void prefetch_run(const void* run, int64_t bytes) {
  for (int64_t offset = 0; offset < bytes; offset += kCacheLine) prefetch(run, offset);
  prefetch(run, bytes - 1);
}

/// By how many rows of `bytes` to fetch ahead. No hardware prefetcher helps with rows from all
/// over, and each may miss the TLB too, so they need a longer lead than a stream.
inline int64_t rows_ahead(int64_t bytes, int64_t most) {
  constexpr uint32_t kLead = 2 * kLookahead;
  return std::min<int64_t>((kLead - 1) / static_cast<uint32_t>(bytes) + 1, most);
}

}  // namespace strew::cpu
