// What the backend knows about the processor: costs, cache sizes and the SIMD target.
#pragma once

#include <cstdint>
#include <string>

namespace strew::cpu {

inline constexpr int64_t kCacheLine = 64;

/// Following an index takes about as long as moving this many bytes.
inline constexpr int64_t kEntryCost = 16;
/// The same for an element of a softmax.
inline constexpr int64_t kSoftmaxCost = 12;

/// The sizes that strategies switch at. No choice that affects the bits of a result reads them.
struct Limits {
  /// What stays in a core's private caches while other data streams through them.
  int64_t core_cache = int64_t{512} << 10;
  /// How much of the shared last-level cache a process can count on.
  int64_t shared_cache = int64_t{32} << 20;
  /// A job with more traffic than this is faster with streaming stores.
  int64_t cached_traffic = shared_cache;
  /// Waking a thread takes some microseconds, in which one core moves about this many bytes.
  int64_t task_bytes = int64_t{192} << 10;
  bool uses_memcpy = true;
  /// Whether threads that were slow to wake are left asleep for a while.
  bool heeds_stalls = true;
};

const Limits& limits();

/// The Highway target whose kernels run.
std::string target_name();

}  // namespace strew::cpu
