#include "backend/gpu/copy/tiles.h"
#include "backend/cuda/kernels/copy/declarations.h"
#include "backend/cuda/strategies.h"
#include "backend/cuda/walks.h"
#include "plan/tile.h"

namespace strew::cuda {
namespace {

using kernels::kCut;
using kernels::kInMemory;
using kernels::kInTile;
using kernels::kTileAxes;

// Below this, any kernel is done sooner than a tile can be planned.
constexpr int64_t kFewestElements = 1 << 18;
// In bytes: a word for each thread.
constexpr int64_t kSmallestTile = int64_t{kernels::kThreads} * kWidestWord;
// Places in a tile are 16-bit numbers.
constexpr int64_t kMostSharedBytes = UINT16_MAX;
// Each block tabulates a written run's axes but the last, so these must stay far below a tile.
constexpr int64_t kLongestPeriod = 1024;

// Where a tile lies in shared memory, and the runs in which it comes and goes.
class TileLayout {
 public:
  TileLayout(const Walk& walk, const TileShape& shape) : walk_(walk), shape_(shape) {
    for (int d = 0; d < walk.axes.size(); ++d) {
      axes_.push_back({shape.span(d), {}});
      if (shape.span(d) == 1 || shape.span(d) == walk.axes[d].extent) continue;
      axes_[d].stride[kCut + cut_axes_.size()] = 1;
      cut_axes_.push_back(d);
    }
    for (const int d : shape.run_axes(kDst)) {
      if (runs_[kDst].size() == kTileAxes || stride(d, kDst) * size(kDst) >= kLongestPeriod) break;
      runs_[kDst].push_back(d);
    }
    runs_[kSrc] = shape.run_axes(kSrc);
    lay_out();
    for (const int k : {kDst, kSrc}) list_starts(k);
  }

  int64_t runs() const { return starts_[kDst].count() + starts_[kSrc].count(); }

  bool fits(int64_t most_bytes) const {
    return shared_bytes(sizeof(i64)) <= most_bytes && starts_[kDst].axes.size() <= kTileAxes &&
           starts_[kSrc].axes.size() <= kTileAxes;
  }

  void launch(bool conjugate, Queue& queue) const {
    const Walk corners = corner_walk();
    const gpu::KernelWalk steps{corners, gpu::reach_of(walk_, shape_)};
    const int offset_bytes = offset_bytes_of(steps);
    Walk columns;
    for (const int d : runs_[kDst]) columns.add(axes_[d]);
    const auto period_bytes = static_cast<int>(axes_[last_column()].stride[kInTile]);
    kernels::TileArgs<i64> args{.read = encode_runs(kSrc, offset_bytes),
                                .written = encode_runs(kDst, offset_bytes),
                                .columns = encode_walk<kTileAxes>(columns, offset_bytes),
                                .period = kernels::Divisor(period()),
                                .period_bytes = period_bytes,
                                .cut_extent = {1, 1},
                                .cut_span = {1, 1},
                                .source = gpu::bounds_of(walk_, kSrc),
                                .tile_bytes = static_cast<int>(tile_bytes_),
                                .ragged = is_ragged(kDst),
                                .staggers = period() == 1 && period_bytes % 2 != 0,
                                .conjugate = conjugate};
    for (int c = 0; c < cut_axes_.size(); ++c) {
      args.cut_extent[c] = walk_.axes[cut_axes_[c]].extent;
      args.cut_span[c] = static_cast<int>(shape_.span(cut_axes_[c]));
    }
    const kernels::CopyTiles kernel{.to = walk_.operands[kDst].dtype,
                                    .from = walk_.operands[kSrc].dtype};
    const Grid grid{.blocks = corners.count(),
                    .shared_bytes = static_cast<int>(shared_bytes(offset_bytes))};
    queue.launch({kernel, grid, args, steps});
  }

 private:
  int size(int k) const { return walk_.operands[k].size(); }
  // The elements in a word.
  int word(int k) const { return kWidestWord / size(k); }
  int64_t stride(int d, int k) const { return walk_.axes[d].stride[k]; }
  bool in_run(int d, int k) const { return std::ranges::count(runs_[k], d) > 0; }
  int64_t length(int k) const { return shape_.length(k, runs_[k]); }
  int last_column() const { return runs_[kDst][runs_[kDst].size() - 1]; }
  int64_t period() const { return stride(last_column(), kDst); }

  // Whether some run of operand `k` may start inside a word, or in the destination end inside one.
  bool is_ragged(int k) const {
    uint64_t multiples = walk_.operands[k].address / size(k) | (k == kDst ? length(k) : 0);
    for (int d = 0; d < axes_.size(); ++d) {
      const int64_t extent = walk_.axes[d].extent;
      if (!in_run(d, k)) {
        multiples |= stride(d, k);
      } else if (shape_.span(d) < extent) {
        multiples |= shape_.span(d) * stride(d, k) | extent * stride(d, k);
      }
    }
    return multiples % word(k) != 0;
  }

  // Each run of the source gets words of its own, and lies in them as it does in memory.
  void lay_out() {
    const int64_t slack = is_ragged(kSrc) ? word(kSrc) - 1 : 0;
    int64_t reach = length(kSrc) + slack;
    for (int d = 0; d < axes_.size(); ++d) {
      int64_t step = stride(d, kSrc);
      if (step != 0 && !in_run(d, kSrc)) {
        step = reach + ((step - reach) & (word(kSrc) - 1));
        reach += (shape_.span(d) - 1) * step;
      }
      axes_[d].stride[kInTile] = step * size(kSrc);
    }
    tile_bytes_ = round_up(reach * size(kSrc), kernels::kBankBytes);
  }

  // In the other side's order, so that neighbouring runs are close in the tile.
  void list_starts(int k) {
    for (const int d : shape_.order(k == kDst ? kSrc : kDst)) {
      Axis axis = axes_[d];
      axis.stride[kInMemory] = stride(d, k);
      if (!in_run(d, k) && stride(d, k) != 0) starts_[k].add(axis);
    }
    starts_[k].merge();
  }

  // In the destination's order, so that tiles which share a sector of it are in the cache together.
  Walk corner_walk() const {
    Walk corners = walk_;
    for (int d = 0; d < axes_.size(); ++d) {
      if (shape_.span(d) == walk_.axes[d].extent) corners.axes[d] = kUnitAxis;
    }
    for (int c = 0; c < cut_axes_.size(); ++c) {
      gpu::cut_into_tiles(corners.axes[cut_axes_[c]], shape_.span(cut_axes_[c]), c);
    }
    corners.merge();
    return corners;
  }

  int64_t shared_bytes(int offset_bytes) const {
    const int64_t columns =
        (ceil_div(period(), word(kDst)) + 1) * kernels::column_table_pitch(word(kDst));
    return tile_bytes_ + runs() * 2 * offset_bytes + columns * int64_t{sizeof(u16)};
  }

  kernels::Runs<i64> encode_runs(int k, int offset_bytes) const {
    const int64_t words = k == kDst
                              ? round_up(length(k) / word(k), 2)
                              : ceil_div(length(k) + (is_ragged(k) ? word(k) - 1 : 0), word(k));
    kernels::Runs<i64> runs{.starts = encode_walk<kTileAxes>(starts_[k], offset_bytes),
                            .length = static_cast<int>(length(k)),
                            .loss = {},
                            .words = kernels::Divisor(words)};
    for (int c = 0; c < cut_axes_.size(); ++c) {
      if (in_run(cut_axes_[c], k)) runs.loss[c] = static_cast<int>(stride(cut_axes_[c], k));
    }
    return runs;
  }

  const Walk& walk_;
  const TileShape& shape_;
  // The tile's axes, with their strides in the tile and the counters of those that are cut.
  detail::InlineVector<Axis, kMaxRank> axes_;
  AxisList cut_axes_;
  std::array<AxisList, 2> runs_;
  std::array<Walk, 2> starts_;
  int64_t tile_bytes_ = 0;
};

}  // namespace

bool Strategies::copy_any_tiles(const CopyPlan& plan, bool only_full, Queue& queue) {
  const Walk& walk = plan.walk;
  if (walk.count() < kFewestElements) return false;
  // Each multiprocessor should hold about four tiles, with their slack and tables.
  const Limits& limits = queue.limits();
  const int64_t room = std::min<int64_t>(limits.shared_bytes / 3, kMostSharedBytes);
  const int size = walk.widest_element();
  const int64_t share = floor_pow2(walk.count() / (int64_t{4} * limits.multiprocessors)) * size;
  const int64_t wanted = std::max(std::min<int64_t>(share, limits.shared_bytes / 5), kSmallestTile);
  for (int64_t bytes = wanted; 2 * bytes >= kSmallestTile; bytes /= 2) {
    const TileShape shape(walk, bytes / size, gpu::kSectorBytes);
    if (shape.run_bytes(kDst) < gpu::kSectorBytes || 4 * shape.volume() * size < kSmallestTile)
      break;
    const TileLayout tile(walk, shape);
    if (!tile.fits(room)) continue;
    // Gaps keep a tile small, and a reversed or widely strided source has a run for each element.
    const int64_t full =
        std::max(walk.is_packed(kDst) ? 0 : wanted / 4, tile.runs() * gpu::kSectorBytes);
    if (only_full && shape.volume() * size < full) break;
    tile.launch(plan.conjugate, queue);
    return true;
  }
  return false;
}

}  // namespace strew::cuda
