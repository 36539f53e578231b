#include "core/fork.h"

#include <pthread.h>

namespace strew {
namespace {

int generation = 0;  // Written only by a fresh child, which has one thread.

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] { ++generation; });
}

}  // namespace

int fork_generation() { return generation; }

}  // namespace strew
