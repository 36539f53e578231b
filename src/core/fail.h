// Throwing typed errors whose messages print strew's types.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "strew/device.h"
#include "strew/dtype.h"
#include "strew/error.h"
#include "strew/layout.h"

template <>
struct fmt::formatter<strew::DType> : fmt::formatter<std::string_view> {
  auto format(strew::DType dtype, format_context& context) const {
    return formatter<std::string_view>::format(name_of(dtype), context);
  }
};

template <>
struct fmt::formatter<strew::Device> : fmt::formatter<std::string_view> {
  auto format(strew::Device device, format_context& context) const {
    return formatter<std::string_view>::format(name_of(device), context);
  }
};

namespace strew {

/// The operator of an `IndexError` whose index is an offset.
inline constexpr const char* kOffsetsOp = "Grouping::of_offsets";
/// The dimension of one whose index is a negative length, or a sum of lengths that is not its
/// bound.
inline constexpr int kLengthsDim = -1;

/// `fmt::vformat`, compiled once rather than in every file that can fail.
std::string format_message(fmt::string_view format, fmt::format_args args);

template <typename E, typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<const Args&...> format,
                                                 const Args&... args) {
  throw E(format_message(format, fmt::make_format_args(args...)));
}

}  // namespace strew
