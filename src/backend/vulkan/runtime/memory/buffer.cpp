#include "backend/vulkan/runtime/memory/buffer.h"

#include <utility>

#include "backend/vulkan/runtime/device/result.h"

namespace strew::vulkan {
namespace {

constexpr VkBufferUsageFlags kUsage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
    VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
    VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

// Drivers list the plainest and fastest types first.
std::optional<uint32_t> type_with(VkMemoryPropertyFlags flags, uint32_t allowed,
                                  const VkPhysicalDeviceMemoryProperties& memory) {
  for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
    if ((allowed >> type & 1) != 0 && (memory.memoryTypes[type].propertyFlags & flags) == flags) {
      return type;
    }
  }
  return std::nullopt;
}

// Null if there is no room.
Owned<VkDeviceMemory> allocate_memory(Context& context, uint64_t bytes, uint32_t type) {
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                  .pNext = &flags,
                                  .allocationSize = bytes,
                                  .memoryTypeIndex = type};
  VkDeviceMemory memory = VK_NULL_HANDLE;
  const VkResult result = context.vk.vkAllocateMemory(context.handle(), &info, nullptr, &memory);
  if (is_out_of_memory(result)) return nullptr;
  context.check(result, "allocating memory");
  return {memory, {context.handle(), context.vk.vkFreeMemory}};
}

}  // namespace

std::optional<Buffer> Buffer::try_allocate(Context& context, uint64_t bytes, Choices choices) {
  Buffer buffer(context, bytes);
  for (const VkMemoryPropertyFlags flags : choices) {
    if (buffer.try_to_bind(context, flags)) return buffer;
  }
  return std::nullopt;
}

Buffer Buffer::allocate(Context& context, uint64_t bytes, Choices choices) {
  if (auto buffer = try_allocate(context, bytes, choices)) return std::move(*buffer);
  fail<MemoryError>("out of memory on {}: no room for {} bytes that the host can reach",
                    context.device(), bytes);
}

Buffer::Buffer(Context& context, uint64_t bytes)
    : buffer_(context.create(
          context.vk.vkCreateBuffer, context.vk.vkDestroyBuffer,
          {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = kUsage},
          "creating a buffer")) {}

bool Buffer::try_to_bind(Context& context, VkMemoryPropertyFlags flags) {
  const VolkDeviceTable& vk = context.vk;
  VkMemoryRequirements needs{};
  vk.vkGetBufferMemoryRequirements(context.handle(), handle(), &needs);
  const auto type = type_with(flags, needs.memoryTypeBits, context.hardware().memory);
  if (type) memory_ = allocate_memory(context, needs.size, *type);
  if (memory_ == nullptr) return false;

  context.check(vk.vkBindBufferMemory(context.handle(), handle(), memory_.get(), 0),
                "binding memory");
  if ((flags & kMappedMemory) != 0) {
    context.check(vk.vkMapMemory(context.handle(), memory_.get(), 0, VK_WHOLE_SIZE, 0, &host_),
                  "mapping memory");
  }
  const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                       .buffer = handle()};
  address_ = vk.vkGetBufferDeviceAddress(context.handle(), &info);
  return true;
}

}  // namespace strew::vulkan
