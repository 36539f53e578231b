#pragma once

#include <array>
#include <cstdint>

namespace strew::bridge {

/// Why a call goes to PyTorch's own kernel. docs/pytorch.md explains each to users.
enum class Reason : uint8_t {
  None,
  Shape,
  DType,
  Value,
  Overlap,
  Devices,
  Lazy,
  Storage,
  Names,
  Resize,
  Memory,
  Unsupported,
};

inline constexpr auto kReasonNames = std::to_array<const char*>(
    {nullptr, "shape", "dtype", "value", "overlap", "between devices", "negated or zero tensor",
     "freed storage", "named tensor", "resizing out", "out of memory", "unsupported"});

}  // namespace strew::bridge
