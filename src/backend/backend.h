#pragma once

#include "backend/operators.h"
#include "backend/runtime.h"

namespace strew {

struct Backend {
  Runtime& runtime;
  Operators& operators;
};

// Each outlives any static that calls strew. A GPU's is null in a build that leaves it out.
namespace cpu {
const Backend* backend();
}
namespace cuda {
inline constexpr const char* kLeftOut =
    "strew was built without CUDA, which needs cuda.h and nvrtc.h; pip fetches them if it builds "
    "strew again";
const Backend* backend();
}  // namespace cuda
namespace vulkan {
inline constexpr const char* kLeftOut =
    "strew was built without Vulkan, which needs glslc and the Vulkan headers (on Debian or "
    "Ubuntu: apt install glslc libvulkan-dev libvulkan-volk-dev, and build again)";
const Backend* backend();
}  // namespace vulkan

}  // namespace strew
