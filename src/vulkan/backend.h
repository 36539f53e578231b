#pragma once

#include "plan/backend.h"

namespace strew::vulkan {

/// Null in a build without glslc or the Vulkan headers.
Backend* backend();

}  // namespace strew::vulkan
