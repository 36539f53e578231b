#include "backend/vulkan/runtime/device/fragments.h"

#include <algorithm>
#include <array>

#include "backend/vulkan/runtime/device/result.h"

namespace strew::vulkan {
namespace {

constexpr uint32_t kFloat16 = 0;
constexpr uint32_t kFloat32 = 1;
constexpr uint32_t kBFloat16 = 1000141000;
constexpr uint32_t kSubgroupScope = 3;

// VkCooperativeMatrixPropertiesKHR.
struct Offer {
  int32_t structure = 1000506001;
  void* next = nullptr;
  /// Rows, columns and depth.
  std::array<int32_t, 3> shape{};
  /// Of the two factors, the addend and the result.
  std::array<uint32_t, 4> types{};
  VkBool32 saturates = VK_FALSE;
  uint32_t scope = 0;

  bool multiplies(uint32_t type) const {
    return types == std::array{type, type, kFloat32, kFloat32} && scope == kSubgroupScope &&
           std::ranges::all_of(shape, [](int extent) { return extent == 8 || extent == 16; });
  }
};

}  // namespace

gpu::Fragments fragments_of(VkPhysicalDevice handle, bool has_bfloat16) {
  const auto list =
      reinterpret_cast<VkResult (*)(VkPhysicalDevice, uint32_t*, Offer*)>(vkGetInstanceProcAddr(
          volkGetLoadedInstance(), "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  if (list == nullptr) return {};
  const std::vector<Offer> all = list_of<Offer>(list, handle);
  std::array<int32_t, 3> best{};
  for (const Offer& offer : all) {
    if (offer.multiplies(kFloat16)) best = std::max(best, offer.shape);
  }
  return {best[0], best[1], best[2], has_bfloat16 && std::ranges::any_of(all, [&](const Offer& o) {
                                       return o.shape == best && o.multiplies(kBFloat16);
                                     })};
}

}  // namespace strew::vulkan
