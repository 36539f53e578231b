#pragma once

#include <cstdint>

namespace strew::cpu {

inline constexpr int64_t kCacheLine = 64;

/// Following an index takes about as long as moving this many bytes.
inline constexpr int64_t kEntryCost = 16;
/// The same for an element of a softmax.
inline constexpr int64_t kSoftmaxCost = 12;

/// The sizes that strategies switch at. No choice that affects the bits of a result reads them.
struct Limits {
  /// What stays in a core's own caches, beside the streams that pass through them.
  int64_t core_cache = int64_t{512} << 10;
  /// The most of the last cache that a process can count on, since it is shared.
  int64_t shared_cache = int64_t{32} << 20;
  /// A job with more traffic than this is faster with streaming stores.
  int64_t cached_traffic = shared_cache;
  /// Waking a thread takes some microseconds, in which one core moves about this many bytes.
  int64_t task_bytes = int64_t{192} << 10;
};

const Limits& limits();

}  // namespace strew::cpu
