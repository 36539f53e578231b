#pragma once

#include <array>

#include "backend/vulkan/strategies.h"

namespace strew::vulkan {

/// A pipeline: a module built from a file `<name>.comp`, and its specialisation.
struct KernelId {
  static KernelId of(const gpu::Launch& launch, const Limits& limits);

  const char* name;
  Variant variant;
  /// By `constant_id`: the size of a workgroup, the `CommonConstants` and the kernel's own.
  std::array<uint32_t, 1 + sizeof(kernels::CommonConstants) / sizeof(kernels::AnyConstant) +
                           gpu::kMostConstants>
      constants;

  friend bool operator==(const KernelId&, const KernelId&) = default;
};

}  // namespace strew::vulkan
