#include "math/product/strategies.h"
#include "math/product/tile.h"

namespace strew::math {
namespace {

constexpr auto kPlainTiles = std::to_array<Tile>({{128, 128, 8, 256},
                                                  {64, 64, 16, 128},
                                                  {128, 32, 16, 128},
                                                  {32, 128, 16, 128},
                                                  {32, 32, 16, 64}});
constexpr auto kFragmentTiles = std::to_array<Tile>({{128, 256, 32, 256},
                                                     {128, 128, 64, 256},
                                                     {128, 64, 64, 256},
                                                     {64, 128, 64, 256},
                                                     {64, 64, 64, 128},
                                                     {128, 32, 64, 128},
                                                     {32, 128, 64, 128}});

// In a multiprocessor's cycles. Only their ratios matter.
struct Costs {
  double multiply_add;
  /// To bring an element of a factor.
  double load;
  /// What a workgroup waits for each stretch, unless others fill the time.
  double latency;
};
constexpr Costs kPlainCosts{1.0 / 128, 1.0 / 16, 1200};
constexpr Costs kFragmentCosts{1.0 / 2048, 1.0 / 10, 600};
constexpr double kStoreCost = 0.5;
constexpr double kLaunchCost = 4000;
// A run that is shorter than a line of the cache takes part of the time for the rest of it.
constexpr int kLineBytes = 128;
constexpr double kShortRunCost = 1.3;
// Of a multiprocessor, and those that a thread needs beside its totals.
constexpr int kRegisters = 1 << 16;
constexpr int kOtherRegisters = 64;

// As in multiply_tiles.comp.
int shared_bytes(const Tile& tile, Variant variant, const gpu::Limits& limits) {
  const int slots = tile.slot_bytes(tile.rows, variant) + tile.slot_bytes(tile.columns, variant);
  if (variant == Variant::Plain) return 2 * slots;
  const int strip =
      tile.constants(variant, limits).held_columns.get() * limits.fragments.columns + 4;
  return std::max(slots, tile.threads / limits.warp * limits.fragments.rows * strip * 4);
}

// Finds the tile, and the split of the depth, with which the busiest multiprocessor ends first.
class Chooser {
 public:
  Chooser(const Product& product, std::array<int, 2> packs, Variant variant,
          const gpu::Limits& limits)
      : product_(product), packs_(packs), variant_(variant), limits_(limits) {
    for (const Tile& each :
         variant == Variant::Plain ? std::span<const Tile>(kPlainTiles) : kFragmentTiles) {
      if (each.fits(variant, limits) && shared_bytes(each, variant, limits) <= limits.shared_bytes)
        consider(each);
    }
  }

  Tile tile{};
  int64_t parts = 1;

 private:
  double stretch_cost(const Tile& candidate, const Costs& costs) const {
    const auto loaded = [&](int index, int lines) {
      const int run = (packs_[index] & kernels::kAlongDepth) != 0 ? candidate.depth : lines;
      return lines * (variant_ != Variant::Plain && 2 * run < kLineBytes ? kShortRunCost : 1);
    };
    return candidate.depth *
           (candidate.rows * candidate.columns * costs.multiply_add +
            (loaded(kByRow, candidate.rows) + loaded(kByColumn, candidate.columns)) * costs.load);
  }

  void consider(const Tile& candidate) {
    const Costs& costs = variant_ == Variant::Plain ? kPlainCosts : kFragmentCosts;
    const int64_t tiles = product_.batch.count() *
                          ceil_div(product_.by[kByRow].count(), candidate.rows) *
                          ceil_div(product_.by[kByColumn].count(), candidate.columns);
    const int area = candidate.rows * candidate.columns;
    const int64_t resident = std::max(kRegisters / (area + kOtherRegisters * candidate.threads), 1);
    const int64_t stretches = ceil_div(product_.by[kByDepth].count(), candidate.depth);
    // A workgroup's time is bounded. lavapipe ends a thread's loops after 2^16 turns in all.
    const int64_t least = ceil_div(stretches, limits_.is_emulated ? 1 << 9 : 1 << 14);
    const int64_t most =
        std::min(stretches / 2, ceil_div(2 * resident * limits_.multiprocessors, tiles));
    const double stretch = stretch_cost(candidate, costs);
    const double part_cost =
        2 * kStoreCost * static_cast<double>(product_.results()) / limits_.multiprocessors;
    for (int64_t split = least; split <= std::max(most, least); split += 1 + split / 8) {
      const int64_t each = ceil_div(tiles * split, limits_.multiprocessors);
      const auto turns = static_cast<double>(ceil_div(stretches, split));
      const double busy = static_cast<double>(each) * (turns * stretch + area * kStoreCost);
      const double idle =
          static_cast<double>(ceil_div(each, resident)) * (turns + 2) * costs.latency;
      const double cycles = std::sqrt(busy * busy + idle * idle) +
                            (split == 1 ? 0 : kLaunchCost + static_cast<double>(split) * part_cost);
      if (cycles < cycles_) std::tie(tile, parts, cycles_) = std::tuple(candidate, split, cycles);
    }
  }

  const Product& product_;
  std::array<int, 2> packs_;
  Variant variant_;
  const gpu::Limits& limits_;
  double cycles_ = INFINITY;
};

// As `MultiplyTiles` has it, or nothing if the factor has packs along neither of its indices.
std::optional<int> packs_of(const Product& product, int lines, int count) {
  const int k = kOfLeft + lines;
  const auto gap = [&](int index) {
    const Index& axes = product.by[index];
    if (!axes.has_packs_of(count)) return INT64_MAX;
    return axes.fastest().stride[k] == 0 ? INT32_MAX : std::abs(axes.fastest().stride[k]);
  };
  const int along = std::ranges::min({kByDepth, lines}, {}, gap);
  if (gap(along) == INT64_MAX) return std::nullopt;
  int access = static_cast<int>(product.access_of(k, along, count));
  // A float32 is a word of its own, which needs no shifting into place.
  if (access != 0 && product.dtype() == DType::Float32)
    access = static_cast<int>(kernels::Access::Strided);
  if (along != kByDepth) return access;
  return access | kernels::kAlongDepth |
         (product.by[kByDepth].count() % count == 0 ? 0 : kernels::kEndsInPack);
}

}  // namespace

bool multiply_tiles(Product& product, Queue& queue) {
  if (!has_tiles(product.dtype()) || product.batch.operands[kOfLeft].address == 0 ||
      std::min(product.by[kByRow].count(), product.by[kByColumn].count()) <= product.thin) {
    return false;
  }
  const auto gap = [&](int index) {
    return std::abs(product.by[index].fastest().stride[kOfResult]);
  };
  if (gap(kByRow) < gap(kByColumn)) product.transpose();
  const gpu::Limits& limits = queue.limits();
  const Variant variant = tile_variant(product.dtype(), limits);
  const std::optional<int> left = packs_of(product, kByRow, pack_of(variant));
  const std::optional<int> right = packs_of(product, kByColumn, pack_of(variant));
  if (!left || !right) return false;

  const Chooser best(product, {*left, *right}, variant, limits);
  const Tile& tile = best.tile;
  Parts parts(product, best.parts, tile.depth, queue);
  if (profile::CallRecord* record = profile::Recording::current()) {
    profile::add_plan(*record, {fmt::format("tiles of {}x{}", tile.rows, tile.columns), 0});
  }
  const kernels::MultiplyTiles kernel{.product = parts.constants(kByColumn, 4, variant),
                                      .tile = tile.constants(variant, limits),
                                      .left_packs = *left,
                                      .right_packs = *right};
  kernels::ProductArgs args = parts.args();
  args.down = ceil_div(product.by[kByRow].count(), tile.rows);
  args.across = ceil_div(product.by[kByColumn].count(), tile.columns);
  // A stretch takes about as long as a step to memory at random.
  const Grid grid{.blocks = product.batch.count() * args.down * args.across,
                  .threads = tile.threads,
                  .parts = parts.count(),
                  .depth = args.part_depth / tile.depth + 1};
  queue.launch(Launch(kernel, grid, args, unranked(product.batch))
                   .touching(product.footprint)
                   .continuing(product.continues));
  parts.finish();
  return true;
}

}  // namespace strew::math
