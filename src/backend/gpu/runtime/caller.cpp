#include "backend/gpu/runtime/caller.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "core/fail.h"

namespace strew {
namespace {

// Threads take turns at this many slots, so that one is seldom reused while the last holder's
// kernels are still queued.
constexpr int kRing = 32;

std::array<std::atomic<uint64_t>, kSlots> holders;
std::atomic<uint64_t> threads_seen;
std::atomic<int> next_slot;
// It has no destructor, so a static's destructor can still call strew.
thread_local uint64_t own = 0;

struct ReleaseAsThreadEnds {
  ~ReleaseAsThreadEnds() { holders[slot_of(std::exchange(own, 0))] = 0; }
};

uint64_t enrol() {
  const uint64_t serial = ++threads_seen;
  const int first = next_slot % kRing;
  for (int step = 0; step < kSlots; ++step) {
    const int slot = (first + step) % kSlots;
    uint64_t nobody = 0;
    if (!holders[slot].compare_exchange_strong(nobody, serial * kSlots + slot)) continue;
    next_slot = slot + 1;
    thread_local const ReleaseAsThreadEnds release;
    return own = holders[slot];
  }
  fail<UnsupportedError>("{} living threads have used a GPU, which is the limit", kSlots);
}

}  // namespace

uint64_t detail::this_thread() { return own != 0 ? own : enrol(); }

std::vector<uint64_t> living_threads() {
  std::vector<uint64_t> threads;
  for (const uint64_t thread : holders) {
    if (thread != 0) threads.push_back(thread);
  }
  return threads;
}

bool is_living(uint64_t thread) { return thread != 0 && holders[slot_of(thread)] == thread; }

bool waits(detail::Caller caller) {
  static const bool all_wait = [] {
    const char* value = std::getenv("STREW_SYNC");
    return value != nullptr && std::string_view(value) == "1";
  }();
  return caller.waits || all_wait;
}

}  // namespace strew
