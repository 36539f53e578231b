#pragma once

#include <span>
#include <string_view>

#include "vulkan/queue.h"

namespace strew::vulkan {

/// The SPIR-V of one variant of `vulkan/kernels/<name>.comp`.
struct Module {
  std::string_view name;
  Variant variant;
  std::span<const uint32_t> words;
};

/// Defined in a file that the build generates.
std::span<const Module> modules();

}  // namespace strew::vulkan
