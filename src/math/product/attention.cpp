#include "math/product/tile.h"

namespace strew::math {
namespace {

using kernels::Attended;
using kernels::kAttentionTile;

kernels::Heads heads_of(const ConstView* view) {
  if (view == nullptr) return {};
  const int size = size_of(view->dtype());
  return {view->data(), view->stride(0) * size, view->stride(1) * size, view->stride(2) * size};
}

kernels::Access access_of(const ConstView* mask) {
  using enum kernels::Access;
  if (mask == nullptr) return Aligned;
  return mask->stride(3) != 1 ? Strided : gpu::has_aligned_lines(*mask, 3, 4) ? Aligned : Shifted;
}

// What the backward pass also reads.
struct Backward {
  const ConstView* grad = nullptr;
  const ConstView* overlaps = nullptr;
};

// More tiles of a result would not fit in registers.
constexpr int64_t kMostSlabs = 2;

// How `attend_fragments` holds rows of one width.
struct Holding {
  int64_t width;
  int64_t held;
  int64_t visited;
};

/// Nothing if the device lacks the fragments, or the rows are too wide for them. Its shared memory
/// is at most 32 KiB.
std::optional<Holding> holding_for(Attended attended, int64_t result_width, const Attention& a,
                                   const gpu::Limits& limits) {
  const gpu::Fragments& unit = limits.fragments;
  // A subgroup must have a thread for each row of a fragment, and four elements for each thread.
  if (tile_variant(a.query.dtype(), limits) == Variant::Plain || limits.warp < unit.rows ||
      4 * limits.warp > unit.rows * unit.columns) {
    return std::nullopt;
  }
  // The bytes of registers that a row keeps of the operands and of the results. The scores and the
  // packs on their way take the rest.
  constexpr int64_t kKeptBytes = 1152;
  const int64_t widest = std::max(a.key.size(3), a.value.size(3));
  const int64_t own_bytes = (attended == Attended::Mixture ? 2 : 4) * widest;
  const int64_t fitting = (kKeptBytes - own_bytes) / (attended == Attended::KeyGradients ? 8 : 4);
  const int64_t granule = std::max(unit.columns, unit.depth);
  const int64_t most = std::clamp<int64_t>(fitting / granule * granule, kAttentionTile,
                                           kernels::kMostResultFragments * unit.columns);
  const int64_t parts = ceil_div(result_width, most);
  const int64_t held = round_up(ceil_div(result_width, parts), granule);
  const int64_t width = std::max(round_up(widest, granule), parts * held);
  if (width > kernels::kMostOwnFragments * unit.depth) return std::nullopt;
  return Holding{width, held, kernels::kMostVisited / (own_bytes <= kKeptBytes / 4 ? 1 : 2)};
}

int64_t tiles_of(const ConstView& result) {
  return result.size(0) * result.size(1) * ceil_div(result.size(2), kAttentionTile);
}

/// Only a mixture takes fewer than all the keys at once. Then `result` has a batch for each piece.
void launch(Attended attended, int64_t piece_keys, const ConstView& result, const ConstView* second,
            const ConstView& totals, const Backward& backward, const Attention& a, Queue& queue) {
  const gpu::Limits& limits = queue.limits();
  const int64_t width = std::max(result.size(3), second != nullptr ? second->size(3) : 0);
  const std::optional<Holding> holding = holding_for(attended, width, a, limits);
  const Variant variant = holding ? tile_variant(a.query.dtype(), limits) : Variant::Plain;
  const int pack = pack_of(variant);
  const int64_t slabs = std::min(ceil_div(width, kAttentionTile), kMostSlabs);
  bool in_packs = true;
  for (const ConstView* view : {&a.query, &a.key, &a.value, &result, second, backward.grad}) {
    if (view == nullptr) continue;
    in_packs &= view->size(3) % pack == 0 && gpu::has_aligned_lines(*view, 3, pack);
    if (view->size(2) > 1 && std::abs(heads_of(view).pitch) > INT32_MAX) {
      fail<UnsupportedError>("rows that lie 2 GiB apart are beyond strew's limits");
    }
  }
  const kernels::AttentionConstants constants{
      .attended = attended,
      .type = a.query.dtype(),
      .result_type = result.dtype(),
      .in_packs = in_packs,
      .has_mask = a.mask != nullptr,
      .mask_type = (a.mask != nullptr ? *a.mask : a.query).dtype(),
      .mask_access = access_of(a.mask),
      .drops = a.dropout != 0};
  const kernels::AttendArgs args{
      .query = heads_of(&a.query),
      .key = heads_of(&a.key),
      .value = heads_of(&a.value),
      .mask = heads_of(a.mask),
      .grad = heads_of(backward.grad),
      .results = {heads_of(&result), heads_of(second)},
      .totals = const_cast<void*>(totals.data()),
      .overlaps = data_of(backward.overlaps),
      .mask_step = a.mask != nullptr ? a.mask->stride(3) * size_of(a.mask->dtype()) : 0,
      .seed = a.random.seed,
      .call = a.random.call,
      .batch = static_cast<u32>(a.query.size(0)),
      .heads = static_cast<u32>(a.query.size(1)),
      .group = static_cast<u32>(a.query.size(1) / a.key.size(1)),
      .queries = static_cast<u32>(a.query.size(2)),
      .keys = static_cast<u32>(a.key.size(2)),
      .key_width = static_cast<u32>(a.key.size(3)),
      .value_width = static_cast<u32>(a.value.size(3)),
      .parts = static_cast<u32>(ceil_div(width, holding ? holding->held : slabs * kAttentionTile)),
      .pieces = static_cast<u32>(ceil_div(a.key.size(2), piece_keys)),
      .piece_keys = static_cast<u32>(piece_keys),
      .drop_below = static_cast<u32>(std::min(a.dropout * 0x1p32, 0x1p32 - 1)),
      .boost = a.dropout == 1 ? 0 : static_cast<float>(1 / (1 - a.dropout)),
      .scale = static_cast<float>(a.scale),
      .is_causal = a.is_causal};
  const int64_t visited =
      attended == Attended::KeyGradients ? int64_t{args.queries} * args.group : piece_keys;
  const Grid grid{
      .blocks = tiles_of(result),
      .threads = holding ? kAttentionTile / limits.fragments.rows * limits.warp
                         : kernels::kAttentionThreads,
      .parts = static_cast<int>(args.parts),
      .depth = ceil_div(visited, kAttentionTile) * ceil_div(args.key_width + args.value_width, 16)};
  Footprint footprint = footprint_of(
      {&result, second}, {&a.query, &a.key, &a.value, a.mask, backward.grad, backward.overlaps});
  attended == Attended::Mixture ? footprint.writes(totals) : footprint.reads(totals);
  const auto run = [&](const auto& kernel) {
    queue.launch(Launch(kernel, grid, args).touching(footprint));
  };
  if (holding) {
    return run(kernels::AttendFragments{constants, holding->width, holding->held, holding->visited,
                                        unit_of(limits.fragments), limits.is_emulated, variant});
  }
  // With a deeper one, two workgroups would not fit in 48 KiB of shared memory.
  const Tile tile{kAttentionTile, kAttentionTile, 8, kernels::kAttentionThreads};
  run(kernels::Attend{constants, tile.constants(variant, limits), slabs});
}

// With few queries, as in decoding, only a split of the keys fills the device (Dao et al., 2023).
int64_t piece_keys_for(const ConstView& out, const Attention& a, const gpu::Limits& limits) {
  // Shared memory holds about so many workgroups on a multiprocessor.
  const int64_t resident = tile_variant(a.query.dtype(), limits) == Variant::Plain ? 2 : 3;
  // Shorter pieces would spend more on their results than on their keys, and the merge is serial.
  constexpr int64_t kLeastKeys = 2 * kAttentionTile;
  constexpr int64_t kMostPieces = 64;
  const int64_t keys = a.key.size(2);
  const int64_t workgroups = tiles_of(out) * ceil_div(out.size(3), kMostSlabs * kAttentionTile);
  const int64_t pieces =
      std::min({resident * limits.multiprocessors / workgroups, keys / kLeastKeys, kMostPieces});
  const bool splits = !a.is_causal && workgroups <= limits.multiprocessors && pieces > 1;
  return !splits ? keys : round_up(ceil_div(keys, pieces), kAttentionTile);
}

void mix(const ConstView& out, const View& totals, const Attention& a, Queue& queue) {
  const int64_t piece_keys = piece_keys_for(out, a, queue.limits());
  const int64_t pieces = ceil_div(a.key.size(2), piece_keys);
  if (pieces == 1) return launch(Attended::Mixture, piece_keys, out, nullptr, totals, {}, a, queue);

  const auto of_width = [&](int64_t width) {
    return Layout({pieces * out.size(0), out.size(1), out.size(2), width});
  };
  constexpr int kSize = size_of(DType::Float32);
  const Scratch for_mixtures = queue.scratch(of_width(out.size(3)).count() * kSize);
  const Scratch for_pairs = queue.scratch(of_width(2).count() * kSize);
  const View mixtures(for_mixtures.data(), DType::Float32, of_width(out.size(3)));
  const View pairs(for_pairs.data(), DType::Float32, of_width(2));
  launch(Attended::Mixture, piece_keys, mixtures, nullptr, pairs, {}, a, queue);
  const kernels::AttendMergeArgs args{.result = heads_of(&out),
                                      .totals = totals.data(),
                                      .mixtures = mixtures.data(),
                                      .piece_totals = pairs.data(),
                                      .pieces = static_cast<u32>(pieces),
                                      .rows = static_cast<u32>(out.count() / out.size(3)),
                                      .heads = static_cast<u32>(out.size(1)),
                                      .queries = static_cast<u32>(out.size(2)),
                                      .width = static_cast<u32>(out.size(3))};
  const Grid grid{.blocks = ceil_div(out.count(), kernels::kThreads), .depth = 2 * pieces};
  queue.launch(Launch(kernels::AttendMerge{.type = out.dtype()}, grid, args)
                   .touching(footprint_of({&out, &totals}, {&mixtures, &pairs})));
}

/// Of one query: the `group` heads that share a key's become the rows of one head.
ConstView with_heads_as_rows(const ConstView& view, int64_t group) {
  const Layout layout({view.size(0), view.size(1) / group, group, view.size(3)},
                      {view.stride(0), view.stride(1) * group, view.stride(1), view.stride(3)});
  return {view.data(), view.dtype(), layout, view.device()};
}

}  // namespace

void attend(const View& out, const View& totals, const Attention& a, Queue& queue) {
  const int64_t group = a.query.size(1) / a.key.size(1);
  if (out.size(2) > 1 || a.is_causal || std::abs(heads_of(&a.query).head_pitch) > INT32_MAX) {
    return mix(out, totals, a, queue);
  }
  // One tile then serves them all, and reads the keys once. Each query keeps its number.
  const ConstView query = with_heads_as_rows(a.query, group);
  const auto mask =
      a.mask != nullptr ? std::optional(with_heads_as_rows(*a.mask, group)) : std::nullopt;
  mix(with_heads_as_rows(out, group), totals,
      {query, a.key, a.value, mask ? &*mask : nullptr, a.scale, false, a.dropout, a.random}, queue);
}

void attend_backward(const std::array<View, 3>& gradients, const ConstView& grad,
                     const ConstView& out, const ConstView& totals, const Attention& attention,
                     Queue& queue) {
  const Scratch scratch = queue.scratch(totals.count() / 2 * size_of(DType::Float32));
  const View overlaps(scratch.data(), DType::Float32,
                      Layout({out.size(0), out.size(1), out.size(2)}));
  Product dots;
  dots.batch.operands = {Operand(overlaps), Operand(grad), Operand(out)};
  for (int d = 3; d-- > 0;)
    dots.batch.add({out.size(d), {overlaps.stride(d), grad.stride(d), out.stride(d)}});
  dots.by[kByDepth].add({{out.size(3), {0, 1, 1}}});
  dots.footprint = footprint_of({&overlaps}, {&grad, &out});
  multiply(dots, queue);
  const int64_t keys = attention.key.size(2);
  launch(Attended::KeyGradients, keys, gradients[1], &gradients[2], totals, {&grad, &overlaps},
         attention, queue);
  launch(Attended::QueryGradient, keys, gradients[0], nullptr, totals, {&grad, &overlaps},
         attention, queue);
}

}  // namespace strew::math
