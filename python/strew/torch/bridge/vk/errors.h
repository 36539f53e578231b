#pragma once

#include "../bad_index.h"

namespace strew::bridge::vk {

/// Calls `work`, and gives PyTorch's types to the errors that any use of a device can meet. The
/// library's other errors reach Python as RuntimeError.
template <typename Work>
decltype(auto) translating(const Work& work) try {
  return work();
} catch (const IndexError& error) {
  throw_in_torch(error);
} catch (const MemoryError& error) {
  TORCH_CHECK_WITH(OutOfMemoryError, false, error.what());
}

}  // namespace strew::bridge::vk
