#include "backend/cpu/softmax/tiling.h"

#include "backend/cpu/copy/tiles.h"
#include "backend/cpu/kernels/moves.h"
#include "core/arithmetic.h"
#include "core/dtypes.h"

namespace strew::cpu {
namespace {

// Rows up to this long stay in the cache between the passes.
constexpr int64_t kLongRow = 1 << 18;
// Fewer rows than this are cut as soon as they are worth several tasks each.
constexpr int64_t kFewRows = 4;
constexpr int64_t kSharedRow = 1 << 16;
constexpr int64_t kLongColumn = 4096;
// Fewer neighbouring columns than this are transposed into rows, if those fill a vector.
constexpr int64_t kFewColumns = 4;
// Elements in a tile that stays in the L1 cache, and in one that stays in the L2.
constexpr int64_t kSmallTile = 4096;
constexpr int64_t kLargeTile = 1 << 16;

// A pitch of an odd number of vectors spreads a column over the sets of the cache.
int64_t padded(int64_t count) { return round_up(count, kVectorLanes) | kVectorLanes; }

int wide_size_of(const SoftmaxPlan& plan) {
  return size_of(wide_dtype(plan.lines.operands[kInput].dtype));
}

bool suits_rows(const SoftmaxPlan& plan, int64_t lanes) {
  const Shape2d all = shape_of(plan.lines);
  const bool layers_adjoin = second_axis(plan.lines).stride[kOut] == all.columns;
  const int64_t neighbours = layers_adjoin ? all.area() : all.columns;
  // For a shorter row, reducing across SIMD lanes costs more than transposing it into a column. A
  // forward pass reduces twice, and a row's logarithm takes as long as those of many columns.
  const int64_t short_row = (plan.form.backward ? 1 : plan.form.log ? 4 : 2) * lanes;
  return (plan.along.extent >= short_row && plan.has_rows()) ||
         (plan.along.extent >= kVectorLanes && neighbours < std::min(kFewColumns, lanes));
}

bool rows_interleave(const SoftmaxPlan& plan) {
  return std::ranges::any_of(std::array{kOut, kInput, kSaved}, [&](int k) {
    const int64_t across = std::abs(plan.lines.axes[0].stride[k]);
    return across != 0 && across < std::abs(plan.along.stride[k]);
  });
}

int64_t cuts_of(const SoftmaxPlan& plan, bool has_rows) {
  const int64_t length = plan.along.extent;
  if (!has_rows) return length > kLongColumn ? length / (kLargeTile / kMostCutLines) : 1;
  const bool is_cut = length > kLongRow || (length >= kSharedRow && plan.lines.count() < kFewRows);
  return is_cut ? length / kSmallTile : 1;
}

// Whether prefetches would gain nothing. A backward pass is bound by its loads, whose places they
// would take, even if those come from the last-level cache.
bool is_cached(const SoftmaxPlan& plan) {
  const int64_t cache = plan.form.backward ? limits().shared_cache / 8 : limits().core_cache;
  return plan.lines.count() * plan.along.extent <= cache / plan.lines.operands[kInput].size();
}

}  // namespace

Tiling::Tiling(const SoftmaxPlan& plan, int parts)
    : lanes(vector_lanes(plan.lines.operands[kInput].dtype)),
      has_rows(suits_rows(plan, lanes)),
      cuts(cuts_of(plan, has_rows)) {
  const Shape2d all = shape_of(plan.lines);
  const int64_t span = ceil_div(plan.along.extent, cuts);
  int64_t most = kSmallTile / span;
  if (has_rows) {
    // Rows that interleave are taken together, so that each cache line is read once.
    most = std::max(most, rows_interleave(plan) ? std::min(kLongRow / span, kVectorLanes) : 1);
  } else {
    most = std::max(most, plan.has_rows() ? 0 : kLargeTile / span);
    if (cuts == 1) most = std::min(most, ceil_div(plan.lines.count(), parts));
    most = std::min(round_up(most, kVectorLanes), cuts > 1 ? kMostCutLines : kStrip);
  }
  lines = {std::min(most, all.columns)};
  if (cuts == 1) {
    // Layers of a few columns lie side by side in a buffer, and should fill its vectors.
    const int64_t fewest = !has_rows && lines.columns < lanes ? kVectorLanes : 1;
    const int64_t wanted = std::max(std::min(most, kSmallTile / span), fewest);
    lines.rows = std::clamp(wanted / lines.columns, int64_t{1}, all.rows);
  }

  const int64_t area = has_rows ? padded(span) * lines.area() : padded(lines.area()) * span;
  const auto size = [&](int k) { return plan.lines.operands[k].size(); };
  const int wide_size = wide_size_of(plan);
  const bool keeps =
      !plan.form.backward && !plan.form.log && cuts == 1 && (!has_rows || size(kOut) < wide_size);
  bytes = !keeps ? 0 : (has_rows ? padded(span) : area) * wide_size;
  const int64_t last_width = (all.columns - 1) % lines.columns + 1;
  const auto needs_buffer = [&](int k) { return is_staged(plan, k, last_width); };
  const auto reserve = [&](int k) {
    return std::exchange(bytes,
                         bytes + (needs_buffer(k) ? round_up(area * size(k), kCacheLine) : 0));
  };
  buffers[kInput] = reserve(kInput);
  buffers[kSaved] = plan.form.backward ? reserve(kSaved) : 0;
  const bool shares = needs_buffer(kInput) && size(kOut) == size(kInput);
  buffers[kOut] = shares ? buffers[kInput] : reserve(kOut);
}

TileRunner::TileRunner(const SoftmaxPlan& plan, const Tiling& tiling, std::byte* scratch)
    : plan_(plan),
      tiling_(tiling),
      scratch_(scratch),
      is_cached_(is_cached(plan)),
      kernel_(softmax_kernel(plan.form, tiling.has_rows, plan.lines.operands[kOut].dtype,
                             plan.lines.operands[kInput].dtype)) {}

// While a pass computes on what is cached, it prefetches a later row, or else what follows its own.
int64_t TileRunner::ahead_of(int k, const View2d& view, Shape2d shape, Pass pass) const {
  if (is_cached_) return 0;
  const int64_t row_bytes = shape.columns * view.step;
  // A backward pass has two inputs, and too little arithmetic to hide a row that evicts its own.
  const int64_t longest = plan_.form.backward ? limits().core_cache / 8 : INT64_MAX;
  if (tiling_.has_rows && row_bytes > longest) return kLookahead;
  const bool has_whole_rows = tiling_.has_rows
                                  ? pass == Pass::Whole
                                  : k == kOut || shape.columns == plan_.lines.axes[0].extent;
  return has_whole_rows ? rows_ahead(row_bytes, kLookahead) * view.pitch : row_bytes;
}

void TileRunner::run(Pass pass, const Offsets& at, Shape2d lines, Range span, void* peaks,
                     void* totals) const {
  // The tile's axes: along the vectors, down the rows, and through the layers.
  std::array axes{Axis{span.size(), plan_.along.stride},
                  Axis{lines.columns, plan_.lines.axes[0].stride},
                  Axis{lines.rows, second_axis(plan_.lines).stride}};
  if (!tiling_.has_rows) std::swap(axes[0], axes[1]);
  const Shape2d shape{axes[0].extent, axes[1].extent};
  // In a buffer, layers of columns lie side by side. If all are staged, they can go as one.
  const int64_t pitch = padded(tiling_.has_rows ? shape.columns : lines.area());
  const std::array<int64_t, 3> staged{1, pitch,
                                      tiling_.has_rows ? pitch * shape.rows : shape.columns};
  const bool is_narrow = shape.columns < tiling_.lanes;

  const Offsets first = advanced(at, plan_.along, span.begin);
  const auto is_staged = [&](int k) { return tiling_.is_staged(plan_, k, lines.columns); };
  const auto to_buffer = [&](int k) {
    Walk walk;
    const Operand& memory = plan_.lines.operands[k];
    walk.operands = {Operand(scratch_ + tiling_.buffers[k], memory.dtype),
                     {memory.at(first[k]), memory.dtype}};
    for (int d = 0; d < 3; ++d) walk.add({axes[d].extent, {staged[d], axes[d].stride[k]}});
    return walk;
  };

  SoftmaxTile tile{
      .shape = is_narrow ? Shape2d{round_up(lines.area(), tiling_.lanes), shape.rows} : shape,
      .layers = is_narrow ? 1 : lines.rows,
      .pass = pass,
      .views = {},
      .ahead = {},
      .exponentials =
          dense_view(scratch_, wide_size_of(plan_), is_narrow ? pitch : padded(shape.columns)),
      .peaks = peaks,
      .totals = totals,
      .safe = plan_.form.safe};
  for (int k = kOut; k <= (plan_.form.backward ? kSaved : kInput); ++k) {
    const int size = plan_.lines.operands[k].size();
    if (!is_staged(k)) {
      tile.views[k] = {view_of(plan_.lines, k, first, axes[0], axes[1]), axes[2].stride[k] * size};
      tile.ahead[k] = ahead_of(k, tile.views[k].first, shape, pass);
      continue;
    }
    tile.views[k] = {dense_view(scratch_ + tiling_.buffers[k], size, pitch), staged[2] * size};
    if (k == kOut) continue;
    // Stale subnormals in the spare lanes would be slow to compute with.
    if (const int64_t spare = is_narrow ? tile.shape.columns - lines.area() : 0; spare > 0) {
      constexpr Value kZero{};
      move_2d(tile.views[k].first.from(lines.area(), 0), broadcast_view(&kZero),
              {spare, shape.rows}, size);
    }
    move_cached(to_buffer(k));
  }
  kernel_(tile);
  if (pass != Pass::Summarise && is_staged(kOut)) move_cached(to_buffer(kOut).pair(kSrc, kDst));
}

}  // namespace strew::cpu
