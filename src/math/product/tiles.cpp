#include "math/product/strategies.h"
#include "math/product/tile.h"

namespace strew::math {
namespace {

constexpr auto kPlainTiles = std::to_array<Tile>({{128, 128, 16, 256},
                                                  {128, 64, 16, 128},
                                                  {64, 128, 16, 128},
                                                  {64, 64, 16, 128},
                                                  {128, 32, 16, 128},
                                                  {32, 128, 16, 128},
                                                  {32, 32, 16, 64}});
constexpr auto kFragmentTiles = std::to_array<Tile>({{128, 256, 32, 256},
                                                     {128, 128, 32, 128},
                                                     {128, 64, 32, 128},
                                                     {64, 128, 32, 128},
                                                     {64, 64, 64, 128},
                                                     {128, 32, 32, 128},
                                                     {32, 128, 32, 128}});

// A multiprocessor's rates, in cycles. Only their ratios matter, which differ little between GPUs.
struct Rates {
  double multiply_add;
  /// To bring an element of a factor, and to store a result.
  double load;
  double store;
};
constexpr Rates kPlainRates{1.0 / 128, 1.0 / 8, 1.0 / 4};
constexpr Rates kFragmentRates{1.0 / 2048, 1.0 / 28, 1.0 / 6};
constexpr double kLatency = 600;
constexpr double kLaunch = 4000;
constexpr int64_t kRegisters = 1 << 16;
// The stretches of the depth in a part. lavapipe ends a thread's loops after 2^16 turns.
constexpr int64_t kMostStretches = 2048;

struct Choice {
  Tile tile{};
  int64_t parts = 1;
  double cycles = INFINITY;
};

int shared_bytes(const Tile& tile, int buffers, Variant variant, const gpu::Limits& limits) {
  const int slots =
      buffers * (tile.slot_bytes(tile.rows, variant) + tile.slot_bytes(tile.columns, variant));
  if (variant == Variant::Plain) return slots;
  const int strip =
      tile.constants(variant, limits).held_columns.get() * limits.fragments.columns + 4;
  return std::max(slots, tile.threads / limits.warp * limits.fragments.rows * strip * 4);
}

// The tile and the split of the depth with which the busiest multiprocessor ends first.
Choice choose(const Product& product, Variant variant, const gpu::Limits& limits) {
  const Rates rates = variant == Variant::Plain ? kPlainRates : kFragmentRates;
  const int64_t depth = product.by[kByDepth].count();
  const double results = static_cast<double>(product.results());
  Choice best;
  for (const Tile& tile : variant == Variant::Plain ? kPlainTiles : kFragmentTiles) {
    if (shared_bytes(tile, 1, variant, limits) > limits.shared_bytes) continue;
    const int64_t tiles = product.batch.count() * ceil_div(product.by[kByRow].count(), tile.rows) *
                          ceil_div(product.by[kByColumn].count(), tile.columns);
    const int area = tile.rows * tile.columns;
    const double stretch =
        tile.depth * (area * rates.multiply_add + (tile.rows + tile.columns) * rates.load);
    const int64_t resident = std::max<int64_t>(kRegisters / (area + 64 * tile.threads), 1);
    const int64_t stretches = ceil_div(depth, tile.depth);
    const int64_t least = ceil_div(stretches, kMostStretches);
    const int64_t most = std::max(
        std::min(stretches / 2, ceil_div(2 * resident * limits.multiprocessors, tiles)), least);
    for (int64_t parts = least; parts <= most; parts += 1 + parts / 8) {
      const int64_t each = ceil_div(tiles * parts, limits.multiprocessors);
      const auto turns = static_cast<double>(ceil_div(stretches, parts));
      const double busy = static_cast<double>(each) * (turns * stretch + area * rates.store);
      const double idle = static_cast<double>(ceil_div(each, resident)) * (turns + 2) * kLatency;
      const double sum = parts == 1
                             ? 0
                             : kLaunch + 2 * rates.store * results * static_cast<double>(parts) /
                                             limits.multiprocessors;
      if (const double cycles = std::hypot(busy, idle) + sum; cycles < best.cycles)
        best = {tile, parts, cycles};
    }
  }
  return best;
}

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
  const int access = static_cast<int>(product.access_of(k, along, count));
  if (along != kByDepth) return access;
  return access | kernels::kAlongDepth |
         (product.by[kByDepth].count() % count == 0 ? 0 : kernels::kEndsInPack);
}

}  // namespace

bool multiply_tiles(Product& product, Queue& queue) {
  if (!has_tiles(product.dtype()) || product.batch.operands[kOfLeft].address == 0 ||
      std::min(product.by[kByRow].count(), product.by[kByColumn].count()) <= kThin) {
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

  auto [tile, wanted, cycles] = choose(product, variant, limits);
  int buffers = 2;
  if (const char* e = getenv("STREW_T")) {
    int w = 0;
    sscanf(e, "%d,%d,%d,%d,%d,%d", &tile.rows, &tile.columns, &tile.depth, &tile.threads, &buffers,
           &w);
    if (w) wanted = w;
  }  // TUNE
  if (getenv("STREW_SAY"))
    fprintf(stderr, "%dx%dx%d/%d p%ld\n", tile.rows, tile.columns, tile.depth, tile.threads,
            wanted);  // TUNE
  Parts parts(product, wanted, tile.depth, queue);
  const kernels::MultiplyTiles kernel{
      .product = parts.constants(kByColumn, 4, variant),
      .tile = tile.constants(variant, limits),
      .buffers = shared_bytes(tile, 2, variant, limits) <= limits.shared_bytes ? buffers : 1,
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
