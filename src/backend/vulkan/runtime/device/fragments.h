// VK_KHR_cooperative_matrix and VK_KHR_shader_bfloat16, which are newer than the oldest headers
// that strew builds with.
#pragma once

#include <volk.h>

#include "backend/gpu/limits.h"

namespace strew::vulkan {

inline constexpr const char* kCooperativeMatrix = "VK_KHR_cooperative_matrix";
inline constexpr const char* kShaderBFloat16 = "VK_KHR_shader_bfloat16";

struct CooperativeMatrixFeatures {
  int32_t sType = 1000506000;
  void* pNext = nullptr;
  VkBool32 cooperativeMatrix = VK_FALSE;
  VkBool32 cooperativeMatrixRobustBufferAccess = VK_FALSE;
};

struct ShaderBFloat16Features {
  int32_t sType = 1000141000;
  void* pNext = nullptr;
  VkBool32 shaderBFloat16Type = VK_FALSE;
  VkBool32 shaderBFloat16DotProduct = VK_FALSE;
  VkBool32 shaderBFloat16CooperativeMatrix = VK_FALSE;
};

/// The largest fragments that the kernels can use, on a device that has the first extension.
gpu::Fragments fragments_of(VkPhysicalDevice handle, bool has_bfloat16);

}  // namespace strew::vulkan
