#pragma once

#include <span>

namespace strew::cuda {

struct Source {
  /// As `#include` spells it.
  const char* path;
  const char* text;
};

/// Every file that kernels are made of, embedded by cmake/embed_sources.cmake.
std::span<const Source> kernel_sources();

}  // namespace strew::cuda
