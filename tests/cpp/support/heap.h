#pragma once

#include <cstdint>

namespace strew::test {

/// How often this thread has called `operator new`.
int64_t heap_allocations();

}  // namespace strew::test
