#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace strew::vulkan {

/// A SPIR-V module without the blocks that its specialisation `constants`, by `constant_id`, never
/// reach. It must still be specialised with those.
///
/// A module holds every dtype and operator, and a pipeline uses a few percent of it. Drivers take
/// time in proportion to the whole, and unroll a loop only if its body looks small. SPIRV-Tools'
/// own passes take longer than they save.
std::vector<uint32_t> pruned(std::span<const uint32_t> module, std::span<const uint32_t> constants);

}  // namespace strew::vulkan
