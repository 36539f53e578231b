#include "core/arithmetic.h"
#include "cuda/families.h"
#include "cuda/steps.h"

namespace strew::cuda {
namespace {

int widest_element(const Walk& walk) {
  return std::max(walk.operands[kDst].size(), walk.operands[kSrc].size());
}

kernels::CopyAxis copy_axis(const Axis& axis) {
  return {axis.extent, axis.stride[kDst], axis.stride[kSrc]};
}

// Returns whether it suits the plan. Elements of four bytes repay their own offset arithmetic.
bool copy_weave(const Walk& walk, Queue& queue) {
  if (walk.operands[kDst].size() >= 4 || walk.axes.size() < 2) return false;
  Walk row = walk;
  row.axes.truncate(2);
  if (!row.is_packed(kDst) || !row.fits_32_bits({})) return false;

  Walk rows = walk;
  rows.axes.erase(0);
  rows.axes[0] = {row.count(), {1, 0}};
  const auto [count, steps] = cut_into_slots(rows, kWidestWord / widest_element(walk));
  if (count == 1) return false;
  queue.launch(
      {"copy_weave", {walk.operands[kDst].dtype, walk.operands[kSrc].dtype, count, steps.type()}},
      steps.grid(kernels::kWeaveUnroll), &Steps(row).encoded(), steps.encoded());
  return true;
}

void copy_rows(const CopyPlan& plan, Queue& queue) {
  const Walk& walk = plan.walk;
  const Operand src = walk.operands[kSrc];
  const auto [count, steps] = cut_into_slots(walk, kWidestWord / widest_element(walk));
  if (count == 1 && copy_weave(walk, queue)) return;
  const kernels::CopyRowsArgs args{copy_axis(walk.axes[0]), plan.conjugate};
  queue.launch({"copy_rows", {walk.operands[kDst].dtype, src.dtype, count, steps.type()}},
               steps.grid(kernels::unroll_for(src.size() * count)), &args, steps.encoded());
}

// In cells, each a square of `cell` elements.
struct Tile {
  int cell;
  int rows;
  int columns;
};

// Whether operand `k` is made of whole aligned cells along axis `dense`.
bool has_cells(Walk walk, int k, int dense, int cell) {
  const Axis axis = walk.axes[dense];
  walk.axes.erase(dense);
  return axis.stride[k] == 1 && axis.extent % cell == 0 && stays_aligned(walk, k, cell);
}

Tile shape_tile(const CopyPlan& plan, int64_t rows, int64_t columns) {
  constexpr int kSide = kernels::kWarp;
  constexpr int kThinArea = 2048;
  const int64_t shorter = std::min(rows, columns);
  if (shorter <= kSide / 2) {
    const int thin = shorter <= kSide / 4 ? kSide / 4 : kSide / 2;
    return rows < columns ? Tile{1, thin, kThinArea / thin} : Tile{1, kThinArea / thin, thin};
  }
  const int size = widest_element(plan.walk);
  for (int cell = 4 / size; cell > 1; cell /= 2) {
    if (shorter >= cell * kSide / 2 && has_cells(plan.walk, kDst, 0, cell) &&
        has_cells(plan.walk, kSrc, plan.source_axis, cell)) {
      return {cell, kSide, kSide};
    }
  }
  // Small elements need the larger tile to keep enough bytes in flight.
  const int side = size <= 4 && shorter > kSide ? 2 * kSide : kSide;
  return {1, side, side};
}

std::optional<Tile> choose_tile(const CopyPlan& plan) {
  const int64_t columns = plan.walk.axes[0].extent;
  const int64_t rows = plan.walk.axes[plan.source_axis].extent;
  // The caches make up for so few strands, in either direction.
  if (plan.pattern != CopyPattern::Transpose || columns < 8 || rows < 4) return std::nullopt;
  // With fewer than two elements a thread, starting the blocks takes longer than strided reads do.
  if (rows * columns < 2 * kernels::kThreads) return std::nullopt;
  return shape_tile(plan, rows, columns);
}

void copy_transpose(const CopyPlan& plan, Tile tile, Queue& queue) {
  const Axis columns = plan.walk.axes[0];
  const Axis rows = plan.walk.axes[plan.source_axis];
  const int width = tile.cell * tile.columns;
  const int height = tile.cell * tile.rows;
  Walk tiles = plan.walk;
  const auto cut = [&](int d, int counter, int64_t span) {
    Axis& axis = tiles.axes[d];
    axis.stride[counter] = 1;
    axis = {ceil_div(axis.extent, span), advanced({}, axis, span)};
  };
  cut(0, kernels::kColumn, width);
  cut(plan.source_axis, kernels::kRow, height);
  tiles.merge();

  const Steps steps(tiles, {width, columns.stride}, {height, rows.stride});
  const kernels::CopyTransposeArgs args{copy_axis(columns), copy_axis(rows), plan.conjugate};
  const auto& operands = tiles.operands;
  queue.launch({"copy_transpose",
                {operands[kDst].dtype, operands[kSrc].dtype, tile.cell, tile.rows, tile.columns,
                 steps.type()}},
               {steps.count()}, &args, steps.encoded());
}

}  // namespace

void copy(const CopyPlan& plan, Queue& queue) {
  if (plan.pattern == CopyPattern::Dense) {
    const Operand dst = plan.walk.operands[kDst];
    queue.copy_bytes(dst.at(), plan.walk.operands[kSrc].at(), plan.walk.count() * dst.size());
  } else if (const auto tile = choose_tile(plan)) {
    copy_transpose(plan, *tile, queue);
  } else {
    copy_rows(plan, queue);
  }
}

}  // namespace strew::cuda
