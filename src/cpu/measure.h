#pragma once

#include <cmath>
#include <limits>

namespace strew::cpu {

/// What some elements of a line add up to, as in `Tile`.
struct Measure {
  double peak = std::numeric_limits<double>::lowest();
  double total = 0;

  void add(const Measure& other) {
    const bool rises = other.peak > peak;
    const Measure& low = rises ? *this : other;
    const Measure& high = rises ? other : *this;
    *this = {high.peak, high.total + low.total * std::exp(low.peak - high.peak)};
  }
};

}  // namespace strew::cpu
