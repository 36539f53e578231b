"""PyTorch's device "vk", and the Vulkan modules behind it."""
