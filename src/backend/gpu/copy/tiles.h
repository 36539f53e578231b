// What the backends' tiled copies share.
#pragma once

#include "backend/gpu/kernels/copy.h"
#include "core/arithmetic.h"
#include "plan/copy.h"
#include "plan/tile.h"

namespace strew::gpu {

/// Whether a tile could do no better: the rows are long, or the destination has nothing longer, or
/// the source is reversed, so that a tile would read no more at once than a warp does.
inline bool has_good_rows(const CopyPlan& plan) {
  const auto& axes = plan.walk.axes;
  const int size = plan.walk.widest_element();
  return plan.pattern == CopyPattern::Rows &&
         (axes.size() == 1 || axes[0].extent * size >= 256 ||
          axes[1].stride[kDst] != axes[0].extent || axes[0].stride[kSrc] < 0 ||
          (size >= 4 && axes[1].stride[kSrc] < 0));
}

/// One step from a tile's corner to its farthest element, for a `KernelWalk`.
inline Axis reach_of(const Walk& walk, const TileShape& shape) {
  Axis reach{2, {}};
  for (int d = 0; d < walk.axes.size(); ++d) {
    for (const int k : {kDst, kSrc}) {
      reach.stride[k] += (shape.span(d) - 1) * std::abs(walk.axes[d].stride[k]);
    }
  }
  return reach;
}

/// Makes `axis` step from tile to tile, `span` at a time, as cut number `cut`.
inline void cut_into_tiles(Axis& axis, int64_t span, int cut) {
  axis.stride[kernels::kCut + cut] = 1;
  axis = {ceil_div(axis.extent, span), advanced({}, axis, span)};
}

}  // namespace strew::gpu
