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

// A square of `side` cells, each a square of `cell` elements.
struct Tile {
  int cell;
  int side;
};

// Whether operand `k` is made of whole aligned cells along axis `dense`.
bool has_cells(Walk walk, int k, int dense, int cell) {
  const Axis axis = walk.axes[dense];
  walk.axes.erase(dense);
  return axis.stride[k] == 1 && axis.extent % cell == 0 && stays_aligned(walk, k, cell);
}

std::optional<Tile> choose_tile(const CopyPlan& plan) {
  if (plan.pattern != CopyPattern::Transpose) return std::nullopt;
  constexpr int kSide = kernels::kWarp;
  const Walk& walk = plan.walk;
  const int64_t columns = walk.axes[0].extent;
  const int64_t rows = walk.axes[plan.source_axis].extent;
  const int64_t shorter = std::min(columns, rows);
  // Below a quarter full, idle threads cost more than reading the source with a stride does.
  if (std::min<int64_t>(columns, kSide) * std::min<int64_t>(rows, kSide) < kSide * kSide / 4) {
    return std::nullopt;
  }

  const int size = widest_element(walk);
  for (int cell = 4 / size; cell > 1; cell /= 2) {
    if (shorter >= cell * kSide / 2 && has_cells(walk, kDst, 0, cell) &&
        has_cells(walk, kSrc, plan.source_axis, cell)) {
      return Tile{cell, kSide};
    }
  }
  // Small elements need the larger tile to keep enough bytes in flight.
  return Tile{1, size <= 4 && shorter > kSide ? 2 * kSide : kSide};
}

void copy_transpose(const CopyPlan& plan, Tile tile, Queue& queue) {
  const Axis columns = plan.walk.axes[0];
  const Axis rows = plan.walk.axes[plan.source_axis];
  const int64_t span = int64_t{tile.cell} * tile.side;
  Walk tiles = plan.walk;
  for (const auto& [d, counter] :
       {std::pair{0, kernels::kColumn}, {plan.source_axis, kernels::kRow}}) {
    Axis& axis = tiles.axes[d];
    axis.stride[counter] = 1;
    axis = {ceil_div(axis.extent, span), advanced({}, axis, span)};
  }
  tiles.merge();

  const Steps steps(tiles, {span, columns.stride}, {span, rows.stride});
  const kernels::CopyTransposeArgs args{copy_axis(columns), copy_axis(rows), plan.conjugate};
  const auto& operands = tiles.operands;
  queue.launch({"copy_transpose",
                {operands[kDst].dtype, operands[kSrc].dtype, tile.cell, tile.side, steps.type()}},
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
