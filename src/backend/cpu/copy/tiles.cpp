// Permutes in tiles that fit in the L1 cache. A tile is read in the source's order, permuted
// between two buffers, and written in the destination's order. So memory sees only long runs, and
// strides that are powers of two cause no cache conflicts.
#include "backend/cpu/copy/tiles.h"

#include <cstdlib>

#include "backend/cpu/copy/convert.h"
#include "backend/cpu/runtime/pages.h"
#include "core/arithmetic.h"
#include "plan/tile.h"

namespace strew::cpu {
namespace {

constexpr int64_t kTileBytes = 16 << 10;
// Fewer elements than this are moved faster by a table of offsets than by a call to a kernel.
constexpr int64_t kShortCall = 32;
// A table takes as long to make as it saves on about so many tiles.
constexpr int64_t kTilesPerTable = 6;
// The lines in one set of an L1 cache.
constexpr int64_t kCacheWays = 8;

// The two buffers, as operands: the tile in the source's order, and in the destination's.
constexpr int kSrcBuffer = 2;
constexpr int kDstBuffer = 3;
// In the walk over the tiles, the same two operands count the steps along the axes that are cut.
constexpr std::array kCounters{2, 3};

// A copy between two operands of a tile, in the order of the one written.
Walk stage_of(const Walk& tile, int to, int from) {
  Walk stage = tile.pair(to, from);
  stage.drop_repeats(kDst);
  stage.simplify();
  return stage;
}

// Whether the first two axes make a transpose that fills vectors.
bool has_vectors(const Walk& stage) {
  return transpose_for(view_of(stage, kDst), view_of(stage, kSrc), shape_of(stage),
                       stage.operands[kDst].size()) != nullptr;
}

// As `stage_of`, with the axis along which the source moves fastest as one of the first two. But
// what cannot be transposed in vectors is faster in the order written, unless that gives short
// calls.
Walk permute_stage_of(const Walk& tile, int to, int from) {
  Walk written = stage_of(tile, to, from);
  const int d = fastest_source_axis(written);
  if (d <= 1) return written;
  Walk permute = written;
  std::rotate(permute.axes.begin() + 1, permute.axes.begin() + d, permute.axes.begin() + d + 1);
  return has_vectors(permute) || shape_of(written).area() < kShortCall ? permute : written;
}

void move_walk(const Walk& walk) {
  const DType dtype = walk.operands[kDst].dtype;
  Converter(dtype, dtype)(walk, {0, walk.count()});
}

class TiledCopy {
 public:
  TiledCopy(const CopyPlan& plan, const Stream& stream) : plan_(plan), tile_(plan.walk) {
    const Operand dst = plan.walk.operands[kDst];
    const Operand src = plan.walk.operands[kSrc];
    // Elements are permuted in the narrower of the two dtypes.
    narrows_ = dst.size() < src.size();
    tile_.operands[kSrcBuffer] =
        tile_.operands[kDstBuffer] = {nullptr, narrows_ ? dst.dtype : src.dtype};
    cut_tiles();

    const double traffic = traffic_of(plan.walk);
    tasks_ = task_count(stream, tiles_.count(), traffic);
    stores_ = output_.emplace(plan.walk, traffic, writers(), stream).stores();
    const Walk permute = permute_stage_of(tile_, kDstBuffer, kSrcBuffer);
    const Shape2d call = shape_of(permute);
    const bool has_short_loops = fastest_source_axis(permute) != 0 && !has_vectors(permute) &&
                                 std::max(call.columns, call.rows) < kShortCall;
    const bool has_short_calls = call.area() < kShortCall || has_short_loops;
    if (has_short_calls && tiles_.count() >= kTilesPerTable) tabulate();
    choose_buffers(call, traffic);
  }

  void run(const Stream& stream) const {
    run_parts(stream, tasks_, tiles_.count(), [&](int64_t /*task*/, Range range) {
      copy_range(range);
      finish_stores(stores_);
    });
  }

 private:
  struct Stages {
    Walk read;
    Walk permute;
    Walk write;
  };

  void cut_tiles() {
    // Gaps and reversals are handled as a tile is read and written, so they do not shape it.
    Walk dense = plan_.walk;
    pack_like(dense, kSrcBuffer, kSrc, kSrc);
    for (Axis& axis : dense.axes) axis.stride[kSrc] = axis.stride[kSrcBuffer];
    dense.pack(kDst, kDst);
    dense.operands = {tile_.operands[kSrcBuffer], tile_.operands[kSrcBuffer]};
    const TileShape extents(dense, kTileBytes / tile_.operands[kSrcBuffer].size(), kCacheLine);

    for (int d = 0; d < tile_.axes.size(); ++d) {
      Axis& axis = tile_.axes[d];
      Axis step{ceil_div(axis.extent, extents.span(d)), advanced({}, axis, extents.span(d))};
      if (axis.extent % extents.span(d) != 0) {
        step.stride[kCounters[cut_axes_.size()]] = extents.span(d);
        cut_axes_.push_back(d);
      }
      tiles_.axes.push_back(step);
      axis.extent = extents.span(d);
    }
    tiles_.merge();
    pack_like(tile_, kSrcBuffer, kSrc, kSrc);
    tile_.pack(kDstBuffer, kDst);
  }

  // Tasks write disjoint ranges if each has whole steps of the slowest axis that a tile spans.
  Writers writers() const {
    int64_t reach = 0;
    for (const Axis& axis : tile_.axes) reach += (axis.extent - 1) * axis.stride[kDst];
    return reach > plan_.walk.count() / tasks_ ? Writers::Interleaved : Writers::Disjoint;
  }

  // `call` is the shape that the permuting kernel takes.
  void choose_buffers(Shape2d call, double traffic) {
    const Operand dst = tile_.operands[kDst];
    const Operand src = tile_.operands[kSrc];
    const bool converts = !plan_.only_moves();
    const Walk read = stage_of(tile_, kSrcBuffer, kSrc);
    // A tile of wide elements has few rows, which the processor can prefetch.
    const int64_t cached = src.size() >= 8 ? limits().shared_cache : limits().core_cache;
    const bool has_gaps = read.axes[0].stride[kSrc] != 1;
    // Rows that evict each other would be loaded again for each part of a cache line.
    const Walk direct = permute_stage_of(tile_, kDst, kSrc);
    const bool src_evicts = fastest_source_axis(direct) != 0 && call.columns > kCacheWays &&
                            cache_share(view_of(direct, kSrc).step) >= 2 * kNearRows;
    const bool dst_evicts = call.columns * dst.size() < kCacheLine &&
                            cache_share(view_of(direct, kDst).pitch) >= kNearRows;
    buffers_src_ = tabulated_ || narrows_ || has_gaps || src_evicts ||
                   (read.axes.size() > 1 && traffic > cached);
    buffers_dst_ =
        tabulated_ || (converts && !narrows_) || stores_ == Stores::Streaming || dst_evicts;
  }

  void tabulate() {
    tabulated_ = true;
    const Walk permute = stage_of(tile_, kDstBuffer, kSrcBuffer);
    for_each_step(permute, 0, permute.count(),
                  [&](const Offsets& at) { table_[at[kDst]] = at[kSrc]; });
  }

  void copy_range(Range range) const {
    alignas(kCacheLine) std::array<std::array<std::byte, kTileBytes>, 2> buffers;
    Walk tile = tile_;
    tile.operands[kSrcBuffer] = {buffers[0].data(), tile.operands[kSrcBuffer].dtype};
    tile.operands[kDstBuffer] = {buffers[1].data(), tile.operands[kDstBuffer].dtype};
    const auto dtype = [&](int k) { return tile.operands[k].dtype; };
    const Converter read(dtype(kSrcBuffer), dtype(kSrc), plan_.conjugate && narrows_);
    const Converter write(dtype(kDst), dtype(kDstBuffer), plan_.conjugate && !narrows_, stores_);

    Stages stages;
    for_each_step(tiles_, range.begin, range.end, [&](const Offsets& at) {
      if (clip(tile, at) || stages.permute.axes.empty()) {
        stages = {stage_of(tile, kSrcBuffer, kSrc),
                  permute_stage_of(tile, buffers_dst_ ? kDstBuffer : kDst,
                                   buffers_src_ ? kSrcBuffer : kSrc),
                  stage_of(tile, kDst, kDstBuffer)};
      }
      (buffers_src_ ? stages.read : stages.permute).operands[kSrc].address =
          tile.operands[kSrc].address_at(at[kSrc]);
      (buffers_dst_ ? stages.write : stages.permute).operands[kDst].address =
          tile.operands[kDst].address_at(at[kDst]);
      if (buffers_src_) read(stages.read, {0, stages.read.count()});
      tabulated_ ? permute_by_table(stages.permute) : move_walk(stages.permute);
      if (buffers_dst_) write(stages.write, {0, stages.write.count()});
    });
  }

  // Clips `tile` to the tensor at `at`, and returns whether its extents changed.
  bool clip(Walk& tile, const Offsets& at) const {
    bool changed = false;
    for (int cut = 0; cut < cut_axes_.size(); ++cut) {
      const int d = cut_axes_[cut];
      const int64_t left = plan_.walk.axes[d].extent - at[kCounters[cut]];
      const int64_t extent = std::min(tile_.axes[d].extent, left);
      changed |= std::exchange(tile.axes[d].extent, extent) != extent;
    }
    return changed;
  }

  // Permutes a whole tile, even if only a part of it was read.
  void permute_by_table(const Walk& permute) const {
    visit_word(permute.operands[kDst].size(), [&]<typename W> {
      auto* const to = static_cast<W*>(permute.operands[kDst].at());
      const auto* const from = static_cast<const W*>(permute.operands[kSrc].at());
      const int64_t count = tile_.count();
#pragma GCC unroll 8
      for (int64_t i = 0; i < count; ++i) to[i] = from[table_[i]];
    });
  }

  const CopyPlan& plan_;
  Walk tile_;   // Within a whole tile.
  Walk tiles_;  // From tile to tile.
  AxisList cut_axes_;
  int tasks_;
  std::optional<OutputPages> output_;
  Stores stores_;
  bool narrows_;
  // Each buffer is skipped where it would gain nothing.
  bool buffers_src_;
  bool buffers_dst_;
  bool tabulated_ = false;
  std::array<u16, kTileBytes> table_;
};

}  // namespace

void pack_like(Walk& walk, int k, int like, int repeating) {
  AxisList order;
  for (int d = 0; d < walk.axes.size(); ++d) order.push_back(d);
  std::ranges::sort(order, {},
                    [&](int d) { return std::pair(std::abs(walk.axes[d].stride[like]), d); });
  int64_t count = 1;
  for (const int d : order) {
    Axis& axis = walk.axes[d];
    axis.stride[k] = axis.stride[repeating] == 0 ? 0 : count;
    if (axis.stride[k] != 0) count *= axis.extent;
  }
}

void move_cached(const Walk& walk) { move_walk(permute_stage_of(walk, kDst, kSrc)); }

void copy_tiles(const CopyPlan& plan, const Stream& stream) {
  const Walk& walk = plan.walk;
  if (plan.only_moves() && walk.count() <= kTileBytes / walk.widest_element()) {
    move_cached(walk);
  } else {
    TiledCopy(plan, stream).run(stream);
  }
}

}  // namespace strew::cpu
