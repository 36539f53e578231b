#include "backend/cpu/softmax/tiling.h"

#include <cstdlib>

#include "core/arithmetic.h"
#include "core/dtypes.h"

namespace strew::cpu {
namespace {

// For a shorter row, reducing across SIMD lanes costs more than transposing it into a column. A
// backward pass reduces only once, so it halves this length.
constexpr int64_t kShortRow = 2 * kVectorLanes;
// Rows up to this long stay in the cache between the passes.
constexpr int64_t kLongRow = 1 << 18;
// Fewer rows than this are cut as soon as they are worth several tasks each.
constexpr int64_t kFewRows = 4;
constexpr int64_t kSharedRow = 1 << 16;
constexpr int64_t kLongColumn = 4096;
// Elements in a tile that stays in the L1 cache, and in one that stays in the L2.
constexpr int64_t kSmallTile = 4096;
constexpr int64_t kLargeTile = 1 << 16;
// A strip of this many columns is read at nearly full bandwidth.
constexpr int64_t kStrip = 1024;

// A pitch of an odd number of vectors spreads a column over the sets of the cache.
int64_t padded(int64_t count) { return round_up(count, kVectorLanes) | kVectorLanes; }

// Whether columns are dense, and so close together that they stay in the cache where they are.
// Staging them would give the same bits.
bool has_near_columns(const SoftmaxPlan& plan) {
  const auto& [out, input, saved, unused] = plan.lines.operands;
  const Axis& across = plan.lines.axes[0];
  const int64_t pitch = plan.along.stride[kOut];
  return across.stride == Offsets{1, 1, 1} && across.extent >= kVectorLanes &&
         plan.along.stride == Offsets{pitch, pitch, pitch} && plan.along.extent <= kLongColumn &&
         std::abs(pitch) * input.size() <= limits().core_cache / 2 / plan.along.extent &&
         out.dtype == input.dtype && (plan.form.backward || wide_dtype(out.dtype) == out.dtype) &&
         out.address != input.address && out.address != saved.address;
}

}  // namespace

Tiling::Tiling(const SoftmaxPlan& plan) {
  const int64_t length = plan.along.extent;
  const int64_t neighbours = plan.lines.axes[0].extent;
  has_rows = (length >= (plan.form.backward ? kVectorLanes : kShortRow) && plan.has_rows()) ||
             (length >= kVectorLanes && neighbours < kVectorLanes / 4);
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
    // Strided rows are taken together, so that each cache line is read once.
    lines =
        std::max(kSmallTile / span, plan.has_rows() ? 1 : std::min(kLongRow / span, kVectorLanes));
  } else {
    const int64_t strip = plan.has_rows() ? 0 : std::min(kLargeTile / span, kStrip);
    lines = round_up(std::max(kSmallTile / span, strip), kVectorLanes);
  }
  // Unstaged columns form one band, so that no band is narrower than a vector.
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

TileRunner::TileRunner(const SoftmaxPlan& plan, const Tiling& tiling, Stores stores,
                       std::byte* scratch)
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

void TileRunner::run(Pass pass, const Offsets& at, int64_t lines, Range span, void* peaks,
                     void* totals) const {
  const Axis& across = plan_.lines.axes[0];
  const Offsets first = advanced(at, plan_.along, span.begin);
  const auto oriented = [&](const auto& rows) {
    return tiling_.has_rows ? rows : rows.transposed();
  };
  SoftmaxTile tile{
      oriented(Shape2d{span.size(), lines}), pass, {}, 0, scratch_, peaks, totals, plan_.form.safe};
  for (const int k : {kOut, kInput, kSaved}) {
    tile.views[k] = oriented(view_of(plan_.lines, k, first, plan_.along, across));
  }
  if (!tiling_.is_staged && !tiling_.has_rows) {
    tile.ahead = plan_.lines.axes.size() > 1 ? plan_.lines.axes[1].stride[kInput] : 0;
    return kernel_(tile);
  }
  if (!tiling_.is_staged) {
    // The passes over one row prefetch a later row, or the next part of this one.
    const int64_t later = 1 + kLookahead / (span.size() * tile.views[kInput].step);
    tile.ahead = pass == Pass::Whole ? later * across.stride[kInput] : span.size();
    return kernel_(tile);
  }

  const std::array memory = tile.views;
  const int64_t width = padded(tile.shape.columns);
  const View2d buffer = dense_view(scratch_, size_of(wide_), width);
  const auto stage = [&](int k, const View2d& view) {
    read_(tile.views[k] = view, memory[k], tile.shape);
    if (tiling_.has_rows || lines % kVectorLanes == 0) return;
    constexpr Value kZero{};
    move_2d(view.from(lines, 0), broadcast_view(&kZero),
            {kVectorLanes - lines % kVectorLanes, tile.shape.rows}, size_of(wide_));
  };
  stage(kInput, buffer);
  if (plan_.form.backward) stage(kSaved, buffer.from(0, tile.shape.rows));
  tile.views[kOut] = buffer;
  const Shape2d shape = tile.shape;
  if (!tiling_.has_rows) tile.shape.columns = round_up(lines, kVectorLanes);
  kernel_(tile);
  if (pass != Pass::Summarise) write_(memory[kOut], buffer, shape);
}

}  // namespace strew::cpu
