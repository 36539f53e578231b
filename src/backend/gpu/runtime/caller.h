// Threads as those who are told of bad indices.
#pragma once

#include <vector>

#include "strew/detail/caller.h"

namespace strew {

/// The most living threads that have used a GPU. Each holds a slot below this until it ends.
inline constexpr int kSlots = 1 << 14;

inline uint64_t thread_of(detail::Caller caller) {
  return caller.thread != 0 ? caller.thread : detail::this_thread();
}
inline int slot_of(uint64_t thread) { return static_cast<int>(thread % kSlots); }

/// Of those that have used a GPU.
std::vector<uint64_t> living_threads();
bool is_living(uint64_t thread);

/// Whether the caller, or `STREW_SYNC=1`, asks a call that follows an index to wait for its error.
bool waits(detail::Caller caller);

}  // namespace strew
