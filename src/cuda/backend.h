#pragma once

#include "plan/backend.h"

namespace strew::cuda {

/// Null in a build without the CUDA headers.
Backend* backend();

}  // namespace strew::cuda
