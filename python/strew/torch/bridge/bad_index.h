#pragma once

#include <c10/util/Exception.h>

#include "strew/error.h"

namespace strew::bridge {

/// Throws PyTorch's IndexError or RuntimeError, in words that its own tests expect.
[[noreturn]] inline void throw_in_torch(const IndexError& error, bool as_index_error) {
  TORCH_CHECK_INDEX(!as_index_error, "index out of range in self: ", error.what());
  TORCH_CHECK(false, error.what());
}

/// A GPU's error comes from some earlier call, so only its operator decides the type.
[[noreturn]] inline void throw_in_torch(const IndexError& error) {
  throw_in_torch(error, error.op() == "index_select");
}

}  // namespace strew::bridge
