// The choice of a tiled copy, and squares of two axes.
#include "backend/cuda/kernels/copy/declarations.h"
#include "backend/cuda/strategies.h"
#include "backend/cuda/walks.h"
#include "backend/gpu/copy/tiles.h"
#include "backend/gpu/walks.h"

namespace strew::cuda {
namespace {

using kernels::kWarp;

kernels::CopyAxis copy_axis(const Axis& axis) {
  return {axis.extent, axis.stride[kDst], axis.stride[kSrc]};
}

// In rows and squares every warp works out its own offsets, and in any other tile one thread does.
// With 64 bits, that arithmetic outlasts the traffic beyond three axes.
bool is_slow_to_walk(const Walk& walk) { return walk.axes.size() > 3 && !is_narrow({walk}); }

// Whether the two fastest axes fill a good part of a square tile, in cells of `cell` elements.
bool fills_squares(const CopyPlan& plan, int cell) {
  const auto& axes = plan.walk.axes;
  return plan.pattern == CopyPattern::Transpose &&
         std::min(axes[0].extent, axes[plan.source_axis].extent) >= cell * kWarp / 2;
}

// Narrow elements that stay narrow, and lie in whole words on both sides, are turned as words. That
// is less work than collecting them one by one. Returns the elements in such a word, or 1.
int cell_for(const CopyPlan& plan, const Limits& limits) {
  const int size = plan.walk.operands[kSrc].size();
  if (size > 4 || size < plan.walk.widest_element()) return 1;
  const int cell = std::min(8 / size, 4);
  // Squares would cut through the sectors of such rows, where any other tile writes them whole.
  // That outweighs its work, unless it collects bytes.
  const int64_t row_bytes = plan.walk.axes[0].extent * plan.walk.operands[kDst].size();
  const bool splits_sectors = size > 1 && row_bytes < 1024 && row_bytes % gpu::kSectorBytes != 0;
  const int tile_bytes = cell * cell * kWarp * (kWarp + 1) * size;
  const bool suits = fills_squares(plan, cell) && !splits_sectors &&
                     3 * tile_bytes <= limits.shared_bytes &&
                     gpu::has_words(plan.walk, kDst, cell) &&
                     gpu::has_words(plan.walk, kSrc, cell, plan.source_axis);
  return suits ? cell : 1;
}

void copy_transpose(const CopyPlan& plan, int cell, Queue& queue) {
  const Axis columns = plan.walk.axes[0];
  const Axis rows = plan.walk.axes[plan.source_axis];
  const int side = cell * kWarp;
  Walk tiles = plan.walk;
  gpu::cut_into_tiles(tiles.axes[0], side, 0);
  gpu::cut_into_tiles(tiles.axes[plan.source_axis], side, 1);
  tiles.merge();

  const kernels::CopyTranspose kernel{
      .to = tiles.operands[kDst].dtype, .from = tiles.operands[kSrc].dtype, .cell = cell};
  queue.launch({kernel,
                {tiles.count()},
                {copy_axis(columns), copy_axis(rows), plan.conjugate},
                {tiles, {side, columns.stride}, {side, rows.stride}}});
}

}  // namespace

bool Strategies::copy_tiles(const CopyPlan& plan, Queue& queue) const {
  const int cell = cell_for(plan, queue.limits());
  const bool is_simple = gpu::has_good_rows(plan) || cell > 1;
  if ((!is_simple || is_slow_to_walk(plan.walk)) && copy_any_tiles(plan, is_simple, queue)) {
    return true;
  }
  if (!fills_squares(plan, cell)) return false;
  copy_transpose(plan, cell, queue);
  return true;
}

}  // namespace strew::cuda
