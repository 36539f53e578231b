#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "backend/vulkan/strategies.h"
#include "core/disk_cache.h"

namespace strew::vulkan {

/// The SPIR-V of one variant of the kernel `<name>.comp`.
struct Module {
  std::string_view name;
  Variant variant;
  std::span<const uint32_t> words;
};

/// Defined in a file that the build generates.
std::span<const Module> modules();

inline bool is_built(Variant variant) {
  return std::ranges::count(modules(), variant, &Module::variant) != 0;
}

/// Changes with any of them.
inline std::string modules_digest() {
  std::vector<std::string_view> parts;
  for (const Module& module : modules()) {
    parts.emplace_back(reinterpret_cast<const char*>(module.words.data()),
                       module.words.size_bytes());
  }
  return DiskCache::key_of(parts);
}

}  // namespace strew::vulkan
