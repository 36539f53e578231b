// How Vulkan's functions return errors and lists.
#pragma once

#include <volk.h>

#include <string>
#include <vector>

namespace strew::vulkan {

/// "VK_ERROR_DEVICE_LOST", or the number of a result that strew does not expect.
std::string text_of(VkResult result);

bool is_out_of_memory(VkResult result);

/// Throws `DeviceError` for any result but success.
void check(VkResult result, const char* doing);

/// The list that `ask(leading..., &count, items)` gives. Empty if it fails.
template <typename Item, typename Ask, typename... Leading>
std::vector<Item> list_of(Ask ask, Leading... leading) {
  uint32_t count = 0;
  ask(leading..., &count, nullptr);
  std::vector<Item> items(count);
  ask(leading..., &count, items.data());
  items.resize(count);
  return items;
}

bool offers(const std::vector<VkExtensionProperties>& extensions, std::string_view name);

}  // namespace strew::vulkan
