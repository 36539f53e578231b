// The sum that a pad's gradient takes for one element. CUDA kernels include this file too.
#pragma once

#include "plan/padded.h"

namespace strew {

inline i32 coordinate_along(const PaddedAxis& axis, i64 coordinates) {
  return static_cast<i32>(coordinates >> axis.shift) & axis.mask;
}

/// Where a pad has put one coordinate. Place 0 is its own, and the others are its repeats.
class Repeats {
 public:
  Repeats(const PaddedAxis& axis, i64 coordinates) : padded_(axis.padded) {
    const i32 at = coordinate_along(axis, coordinates);
    const i32 left = axis.extent - 1 - at;
    own_ = at + axis.before;
    if (axis.reflects != 0) {
      back_ = 2 * at;
      forth_ = 2 * left;
      first = at > 0 && own_ >= back_ ? -1 : 0;
      last = left > 0 && own_ + forth_ < padded_ ? 1 : 0;
    } else {
      first = at == 0 && own_ > 0 ? -own_ : 0;
      last = left == 0 && own_ < padded_ ? padded_ - 1 - own_ : 0;
    }
  }

  /// From its own place.
  i32 distance(i32 place) const { return place * (place < 0 ? back_ : forth_); }
  bool is_kept(i32 place) const {
    return static_cast<u32>(own_ + distance(place)) < static_cast<u32>(padded_);
  }

  i32 first;
  i32 last;

 private:
  i32 padded_;
  i32 own_;
  i32 back_ = 1;
  i32 forth_ = 1;
};

/// `own` is the offset in `grad` of the element's own place, even if that is cropped.
template <typename T>
T sum_of_repeats(const PaddedAxis* axes, i64 coordinates, const T* grad, i64 own) {
  const Repeats x(axes[0], coordinates);
  const Repeats y(axes[1], coordinates);
  const Repeats z(axes[2], coordinates);
  Wide<T> sum = 0;
  for (i32 k = z.first; k <= z.last; ++k) {
    for (i32 j = y.first; j <= y.last; ++j) {
      const i64 row = own + z.distance(k) * axes[2].stride + y.distance(j) * axes[1].stride;
      for (i32 i = x.first; i <= x.last; ++i) {
        if (!x.is_kept(i) || !y.is_kept(j) || !z.is_kept(k)) continue;
        sum += convert<Wide<T>>(grad[row + x.distance(i) * axes[0].stride]);
      }
    }
  }
  return convert<T>(sum);
}

}  // namespace strew
