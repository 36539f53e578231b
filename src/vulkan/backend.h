#pragma once

#include "plan/backend.h"

namespace strew::vulkan {

inline constexpr const char* kLeftOut =
    "strew was built without Vulkan, which needs glslc and the Vulkan headers";

/// Null in a build without glslc or the Vulkan headers.
Backend* backend();

}  // namespace strew::vulkan
