#pragma once

#include <array>
#include <string>

#include "backend/gpu/launch.h"

namespace strew::cuda {

/// A type or a bool, named by a string literal, or else a number.
struct TemplateArgument {
  const char* word = nullptr;
  int64_t number = INT64_MIN;

  TemplateArgument() = default;
  TemplateArgument(const char* name) : word(name) {}
  TemplateArgument(int value) : number(value) {}

  friend bool operator==(const TemplateArgument&, const TemplateArgument&) = default;
};

/// The kernel `name` or an instance of that template, which a file `<name>.cuh` defines.
struct KernelId {
  /// The launch's constants, and then the smallest class of `DeviceWalk` that holds its walk.
  static KernelId of(const gpu::Launch& launch, int offset_bytes);

  /// Such as "copy_rows<Half, float, 4, 4, MatrixWalk>".
  std::string text() const;

  const char* name;
  std::array<TemplateArgument, 10> arguments;

  friend bool operator==(const KernelId&, const KernelId&) = default;
};

}  // namespace strew::cuda
