#include "cpu/tiles.h"

#include <cstdlib>

#include "core/arithmetic.h"
#include "core/dtypes.h"

namespace strew::cpu {
namespace {

// A shorter row spends more on folding its lanes than on being turned into a column.
// A backward pass folds only once.
constexpr int64_t kShortRow = 2 * kMostLanes;
// Rows up to this long stay in the cache between the passes.
constexpr int64_t kLongRow = 1 << 18;
// Fewer rows than this are cut as soon as they are worth several tasks each.
constexpr int64_t kFewRows = 4;
constexpr int64_t kSharedRow = 1 << 16;
constexpr int64_t kLongColumn = 4096;
// Elements in a tile that stays in the L1 cache, and in one that stays in the L2.
constexpr int64_t kSmallTile = 4096;
constexpr int64_t kLargeTile = 1 << 16;
// Memory delivers a strip of this many columns at nearly full speed.
constexpr int64_t kStrip = 1024;

// An odd number of vectors keeps a column out of any one set of the cache.
int64_t padded(int64_t count) { return round_up(count, kMostLanes) | kMostLanes; }

// Whether columns are dense, and so close together that they stay in the cache where they are.
// Staging them would give the same bits.
bool has_near_columns(const SoftmaxPlan& plan) {
  const auto& [out, input, saved, unused] = plan.lines.operands;
  const Axis& across = plan.lines.axes[0];
  const int64_t pitch = plan.along.stride[kOut];
  return across.stride == Offsets{1, 1, 1} && across.extent >= kMostLanes &&
         plan.along.stride == Offsets{pitch, pitch, pitch} && plan.along.extent <= kLongColumn &&
         std::abs(pitch) * input.size() <= limits().core_cache / 2 / plan.along.extent &&
         out.dtype == input.dtype && (plan.form.backward || wide_dtype(out.dtype) == out.dtype) &&
         out.address != input.address && out.address != saved.address;
}

}  // namespace

Tiling::Tiling(const SoftmaxPlan& plan) {
  const int64_t length = plan.along.extent;
  const int64_t neighbours = plan.lines.axes[0].extent;
  has_rows = (length >= (plan.form.backward ? kMostLanes : kShortRow) && plan.has_rows()) ||
             (length >= kMostLanes && neighbours < kMostLanes / 4);
  is_staged = has_rows ? plan.along.stride != Offsets{1, 1, 1} : !has_near_columns(plan);
  if (has_rows) {
    const bool is_cut =
        length > kLongRow || (length >= kSharedRow && plan.lines.count() < kFewRows);
    cuts = is_cut ? length / kSmallTile : 1;
  } else {
    cuts = length > kLongColumn ? length / (kLargeTile / kMostCutLines) : 1;
  }

  const int64_t span = ceil_div(length, cuts);
  if (has_rows) {
    // Rows that lie across memory are read a cache line at a time.
    lines =
        std::max(kSmallTile / span, plan.has_rows() ? 1 : std::min(kLongRow / span, kMostLanes));
  } else {
    const int64_t strip = plan.has_rows() ? 0 : std::min(kLargeTile / span, kStrip);
    lines = round_up(std::max(kSmallTile / span, strip), kMostLanes);
  }
  // Columns that are not staged go together, so that no band is left with less than a vector.
  lines = has_rows || is_staged ? std::min(lines, neighbours) : neighbours;

  const int size = size_of(wide_dtype(plan.lines.operands[kInput].dtype));
  if (is_staged) {
    bytes = (has_rows ? padded(span) * lines : padded(lines) * span) * size *
            (plan.form.backward ? 2 : 1);
  } else {
    const bool keeps = !plan.form.backward && !plan.form.log && cuts == 1;
    bytes = keeps && plan.lines.operands[kOut].size() < size ? padded(span) * size : 0;
  }
}

Tiles::Tiles(const SoftmaxPlan& plan, const Tiling& tiling, Stores stores, std::byte* scratch)
    : plan_(plan),
      tiling_(tiling),
      scratch_(scratch),
      wide_(wide_dtype(plan.lines.operands[kInput].dtype)),
      read_(wide_, plan.lines.operands[kInput].dtype),
      write_(plan.lines.operands[kOut].dtype, wide_, false, stores),
      kernel_(tiling.is_staged
                  ? softmax_kernel(plan.form, tiling.has_rows, wide_, wide_)
                  : softmax_kernel(plan.form, tiling.has_rows, plan.lines.operands[kOut].dtype,
                                   plan.lines.operands[kInput].dtype)) {}

void Tiles::run(Pass pass, const Offsets& at, int64_t lines, Range span, void* peaks,
                void* totals) const {
  const Axis& across = plan_.lines.axes[0];
  const Offsets first = advanced(at, plan_.along, span.begin);
  const auto oriented = [&](const auto& rows) { return tiling_.has_rows ? rows : rows.turned(); };
  Tile tile{
      oriented(Sheet{span.size(), lines}), pass, {}, 0, scratch_, peaks, totals, plan_.form.safe};
  for (const int k : {kOut, kInput, kSaved}) {
    tile.grids[k] = oriented(grid_of(plan_.lines, k, first, plan_.along, across));
  }
  if (!tiling_.is_staged && !tiling_.has_rows) {
    tile.lead = plan_.lines.axes.size() > 1 ? plan_.lines.axes[1].stride[kInput] : 0;
    return kernel_(tile);
  }
  if (!tiling_.is_staged) {
    // The passes over one row fetch a later one, or the next part of this one.
    const int64_t later = 1 + kLookahead / (span.size() * tile.grids[kInput].step);
    tile.lead = pass == Pass::Whole ? later * across.stride[kInput] : span.size();
    return kernel_(tile);
  }

  const std::array memory = tile.grids;
  const int64_t width = padded(tile.sheet.count);
  const Grid buffer = dense_grid(scratch_, size_of(wide_), width);
  const auto stage = [&](int k, const Grid& grid) {
    read_(tile.grids[k] = grid, memory[k], tile.sheet);
    if (tiling_.has_rows || lines % kMostLanes == 0) return;
    constexpr Value kZero{};
    move_sheet(grid.from(lines, 0), repeated_grid(&kZero),
               {kMostLanes - lines % kMostLanes, tile.sheet.rows}, size_of(wide_));
  };
  stage(kInput, buffer);
  if (plan_.form.backward) stage(kSaved, buffer.from(0, tile.sheet.rows));
  tile.grids[kOut] = buffer;
  const Sheet sheet = tile.sheet;
  if (!tiling_.has_rows) tile.sheet.count = round_up(lines, kMostLanes);
  kernel_(tile);
  if (pass != Pass::Measure) write_(memory[kOut], buffer, sheet);
}

}  // namespace strew::cpu
