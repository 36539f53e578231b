// Stands in for this folder in a build without glslc or the Vulkan headers.
#include "vulkan/backend.h"

namespace strew {

Backend* vulkan::backend() { return nullptr; }

}  // namespace strew
