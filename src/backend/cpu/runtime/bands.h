// Cutting the steps of a walk into the units that tasks take.
#pragma once

#include "backend/cpu/kernels/view2d.h"
#include "backend/cpu/runtime/threads.h"

namespace strew::cpu {

/// Consecutive steps along the first axis of a walk.
struct Band {
  Offsets at;
  int64_t width;
};

/// How many bands of at most `width` steps cover `walk`.
inline int64_t band_count(const Walk& walk, int64_t width) {
  return ceil_div(walk.axes[0].extent, width) * (walk.count() / walk.axes[0].extent);
}

inline Band band_of(const Walk& walk, int64_t width, int64_t number) {
  const int64_t extent = walk.axes[0].extent;
  const int64_t per_run = ceil_div(extent, width);
  const int64_t first = number % per_run * width;
  return {offsets_of(walk, number / per_run * extent + first), std::min(width, extent - first)};
}

/// Lanes, cut along their first two axes into blocks no larger than `most`.
class LaneBlocks {
 public:
  LaneBlocks(const Walk& lanes, Shape2d most)
      : blocks_(lanes), whole_(shape_of(lanes)), most_(most) {
    const auto cut = [](Axis& axis, int64_t length) {
      axis = {ceil_div(axis.extent, length), advanced({}, axis, length)};
    };
    cut(blocks_.axes[0], most.columns);
    if (most.rows > 1) cut(blocks_.axes[1], most.rows);
  }

  int64_t count() const { return blocks_.count(); }

  /// Calls `visit(offsets, shape)` on some of the blocks.
  template <typename Visit>
  void for_each(Range blocks, const Visit& visit) const {
    const auto [across, down] = shape_of(blocks_);
    int64_t column = blocks.begin % across * most_.columns;
    int64_t row = blocks.begin / across % down * most_.rows;
    for_each_step(blocks_, blocks.begin, blocks.end, [&](const Offsets& at) {
      visit(at, Shape2d{std::min(most_.columns, whole_.columns - column),
                        std::min(most_.rows, whole_.rows - row)});
      column = column + most_.columns < whole_.columns ? column + most_.columns : 0;
      if (column == 0) row = row + most_.rows < whole_.rows ? row + most_.rows : 0;
    });
  }

 private:
  Walk blocks_;
  Shape2d whole_;
  Shape2d most_;
};

}  // namespace strew::cpu
