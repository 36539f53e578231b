#include <utility>

#include "backend/gpu/copy/tiles.h"
#include "backend/vulkan/strategies.h"
#include "backend/vulkan/walks.h"

namespace strew::vulkan {
namespace {

// Below this, the caches serve a strided read sooner than a tile can be planned.
constexpr int64_t kFewestElements = 1 << 16;
// In bytes. The largest leaves room for a second workgroup in the least shared memory there is.
constexpr int64_t kSmallestTile = 2 << 10;
constexpr int64_t kLargestTile = 1 << kernels::kMostTileAxes;
// What a thread may keep from tile to tile. Larger workgroups wait longer at their barriers.
constexpr int64_t kRegisters = 64;
constexpr int kMostThreads = 512;
// A thread's offsets are worth keeping for several tiles, while every core has work to spare.
constexpr int64_t kMostTurns = 16;
constexpr int64_t kWorkgroupsPerMultiprocessor = 8;

// One side's way through a tile.
struct Side {
  /// Over its memory and the tile.
  Walk walk;
  /// Elements in a pack.
  int pack;

  int64_t packs() const { return walk.count() / pack; }
};

class Tiles {
 public:
  Tiles(const Walk& walk, const TileShape& shape) : walk_(walk), shape_(shape) {
    int64_t stride = 1;
    for (const int d : shape.order(kSrc)) {
      if (walk.axes[d].stride[kSrc] == 1) across_ = d;
      if (walk.axes[d].stride[kSrc] != 0)
        in_tile_[d] = std::exchange(stride, stride * shape.span(d));
    }
    for (const int k : {kDst, kSrc}) sides_[k] = side_of(k, 1);
    turn_words();
    const int64_t registers = sides_[kSrc].packs() * (1 + read_words()) + sides_[kDst].packs() +
                              sides_[kDst].walk.count();
    threads_ =
        std::max(static_cast<int>(ceil_pow2(ceil_div(registers, kRegisters))), kernels::kThreads);
  }

  // Pairs of 16 bits were measured to turn best in the smallest square of whole cache lines.
  bool fit(const Limits& limits) const {
    return threads_ <= std::min(limits.threads, kMostThreads) &&
           4 * shared_words() <= limits.shared_bytes && (cell_ != 2 || shape_.volume() <= 64 * 64);
  }

  void launch(bool conjugate, Variant variant, Queue& queue) const {
    kernels::CopyTilesArgs args{};
    args.conjugate = conjugate;
    args.cell_pitch = walk_.axes[across_].stride[kDst] * size(kDst);
    const int64_t apart = offsets_of(sides_[kDst].walk, sides_[kDst].pack)[1] / sides_[kSrc].pack;
    args.swizzle_shift = floor_log2(std::max<int64_t>(apart * read_words() * 4, 128));
    for (const int k : {kDst, kSrc}) encode(sides_[k].walk, args.sides[k]);
    const kernels::CopyTiles kernel{.to = walk_.operands[kDst].dtype,
                                    .from = walk_.operands[kSrc].dtype,
                                    .read = sides_[kSrc].pack,
                                    .written = sides_[kDst].pack,
                                    .reads = each(kSrc),
                                    .writes = each(kDst),
                                    .cell = cell_,
                                    .tile_words = shared_words(),
                                    .variant = variant};
    for_each_launch(cut(args.cuts), queue, [&](const Walk& corners) {
      const int64_t turns = std::clamp<int64_t>(
          corners.count() / (kWorkgroupsPerMultiprocessor * queue.limits().multiprocessors), 1,
          kMostTurns);
      args.workgroups = ceil_div(corners.count(), turns);
      const Grid grid{.blocks = args.workgroups,
                      .threads = threads_,
                      .depth = turns * std::max(each(kSrc), each(kDst))};
      queue.launch(gpu::Launch(kernel, grid, args, {corners, gpu::reach_of(walk_, shape_)})
                       .touching(gpu::Footprint(walk_)));
    });
  }

 private:
  int size(int k) const { return walk_.operands[k].size(); }
  int64_t read_words() const { return ceil_div(sides_[kSrc].pack * size(kSrc), 4); }
  // The packs that a thread moves.
  int64_t each(int k) const { return ceil_div(sides_[k].packs(), threads_); }
  int64_t shared_words() const { return each(kSrc) * threads_ * read_words(); }

  // Narrow elements are collected a word at a time, unless that shortens the written packs.
  void turn_words() {
    const int cell = 4 / size(kSrc);
    if (cell < 2 || sides_[kSrc].pack < cell || in_tile_[across_] != 1 ||
        shape_.span(across_) % cell != 0) {
      return;
    }
    const Side turned = side_of(kDst, cell);
    if (turned.pack < sides_[kDst].pack) return;
    sides_[kDst] = turned;
    cell_ = cell;
  }

  // A step covers `cell` elements along the source's fastest axis. A pack is the most elements that
  // are one aligned word in every tile.
  Side side_of(int k, int cell) const {
    Walk steps;
    steps.operands = {walk_.operands[k], walk_.operands[kSrc]};
    int64_t multiples = kWidestWord / (k == kDst ? walk_.widest_element() : size(k));
    for (const int d : shape_.order(k)) {
      const int64_t stride = walk_.axes[d].stride[k];
      const int64_t extent = walk_.axes[d].extent;
      const int width = d == across_ ? cell : 1;
      if (stride != 0) steps.add({shape_.span(d) / width, {stride * width, in_tile_[d] * width}});
      if (shape_.span(d) < extent) multiples |= shape_.span(d) * stride | extent * stride;
      if (width > 1) multiples |= stride;
    }
    steps.merge();
    Walk in_memory = steps.pair(0, 0);
    in_memory.merge();
    return {steps, in_memory.widest_vector({0, 1}, multiples)};
  }

  // The walk over the tiles' corners, in the destination's order, so that tiles which share a
  // sector of it are in the cache together.
  Walk cut(kernels::TileCut* cuts) const {
    Walk corners = walk_;
    for (int d = 0, c = 0; d < walk_.axes.size(); ++d) {
      const Axis& axis = walk_.axes[d];
      const int64_t span = shape_.span(d);
      if (axis.extent % span != 0) {
        cuts[c] = {axis.extent - span,
                   {axis.stride[kDst] * size(kDst), axis.stride[kSrc] * size(kSrc)}};
        gpu::cut_into_tiles(corners.axes[d], span, c++);
      } else {
        corners.axes[d] = {axis.extent / span, advanced({}, axis, span)};
      }
    }
    corners.merge();
    return corners;
  }

  const Walk& walk_;
  const TileShape& shape_;
  // The axis along which the source is dense, if there is one.
  int across_ = 0;
  int cell_ = 1;
  int threads_;
  std::array<int64_t, kMaxRank> in_tile_{};
  std::array<Side, 2> sides_;
};

}  // namespace

bool Strategies::copy_tiles(const CopyPlan& plan, Queue& queue) const {
  const Walk& walk = plan.walk;
  // Tiles overlap, so they would conjugate some elements twice in place.
  const bool in_place = walk.operands[kDst].address == walk.operands[kSrc].address;
  if (in_place || gpu::has_good_rows(plan) || walk.count() < kFewestElements) return false;
  const Limits& limits = queue.limits();
  const int size = walk.widest_element();
  const int64_t share = floor_pow2(walk.count() * size / (int64_t{4} * limits.multiprocessors));
  for (int64_t bytes = std::clamp(share, 2 * kSmallestTile, kLargestTile); bytes >= kSmallestTile;
       bytes /= 2) {
    const TileShape shape(walk, bytes / size, gpu::kSectorBytes);
    if (shape.run_bytes(kDst) < gpu::kSectorBytes || 2 * shape.volume() * size < kSmallestTile)
      break;
    const Tiles tiles(walk, shape);
    if (!tiles.fit(limits)) continue;
    tiles.launch(plan.conjugate, variant_for(plan, limits), queue);
    return true;
  }
  return false;
}

}  // namespace strew::vulkan
