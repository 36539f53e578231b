#include "support/heap.h"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {
thread_local int64_t allocations = 0;
}

int64_t strew::test::heap_allocations() { return allocations; }

void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(std::max<size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
