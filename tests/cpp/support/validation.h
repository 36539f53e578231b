#pragma once

namespace strew::test {

/// Whether Vulkan's validation layer is on. It is slow, and takes from the heap in every call.
inline bool validates = false;

}  // namespace strew::test
