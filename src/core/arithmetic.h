#pragma once

#include <bit>
#include <cstdint>

namespace strew {

/// For `a` >= 0 and `b` > 0. It cannot overflow.
constexpr int64_t ceil_div(int64_t a, int64_t b) { return a == 0 ? 0 : (a - 1) / b + 1; }

constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

constexpr int64_t ceil_pow2(int64_t a) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(a)));
}

constexpr int64_t floor_pow2(int64_t a) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(a)));
}

/// For `a` > 0.
constexpr int floor_log2(int64_t a) { return 63 - std::countl_zero(static_cast<uint64_t>(a)); }

}  // namespace strew
