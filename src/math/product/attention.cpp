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

bool has_aligned_rows(const ConstView& view, int count) {
  uint64_t multiples = Operand(view).address / size_of(view.dtype());
  for (int d = 0; d < 3; ++d) multiples |= view.size(d) == 1 ? 0 : view.stride(d);
  return multiples % count == 0;
}

kernels::Access access_of(const ConstView* mask) {
  using enum kernels::Access;
  if (mask == nullptr) return Aligned;
  return mask->stride(3) != 1 ? Strided : has_aligned_rows(*mask, 4) ? Aligned : Shifted;
}

// What the backward pass also reads.
struct Backward {
  const ConstView* grad = nullptr;
  const ConstView* overlaps = nullptr;
};

void launch(Attended attended, const ConstView& result, const ConstView* second,
            const ConstView& totals, const Backward& backward, const Attention& a, Queue& queue) {
  const gpu::Limits& limits = queue.limits();
  Tile tile{kAttentionTile, kAttentionTile, 0, kernels::kAttentionThreads};
  Variant variant = tile_variant(a.query.dtype(), limits);
  if (!tile.fits(variant, limits)) variant = Variant::Plain;
  const int pack = pack_of(variant);
  tile.depth = variant == Variant::Plain ? 16 : kAttentionTile;
  constexpr int kScoresBytes = kAttentionTile * (kAttentionTile + 4) * 4;
  if (kScoresBytes + 2 * tile.slot_bytes(kAttentionTile, variant) > limits.shared_bytes)
    tile.depth /= 2;
  const int64_t slabs =
      ceil_div(std::max(result.size(3), second != nullptr ? second->size(3) : 0), kAttentionTile);
  // More would not fit in registers.
  const int64_t held = std::min<int64_t>(slabs, 2);
  bool in_packs = true;
  for (const ConstView* view : {&a.query, &a.key, &a.value, &result, second, backward.grad}) {
    if (view == nullptr) continue;
    in_packs &= view->size(3) % pack == 0 && has_aligned_rows(*view, pack);
    if (view->size(2) > 1 && std::abs(heads_of(view).pitch) > INT32_MAX) {
      fail<UnsupportedError>("rows that lie 2 GiB apart are beyond strew's limits");
    }
  }
  const kernels::Attend kernel{.attended = attended,
                               .type = a.query.dtype(),
                               .tile = tile.constants(variant, limits),
                               .slabs = held,
                               .in_packs = in_packs,
                               .has_mask = a.mask != nullptr,
                               .mask_type = (a.mask != nullptr ? *a.mask : a.query).dtype(),
                               .mask_access = access_of(a.mask),
                               .drops = a.dropout != 0,
                               .variant = variant};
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
      .parts = static_cast<u32>(ceil_div(slabs, held)),
      .drop_below = static_cast<u32>(std::min(a.dropout * 0x1p32, 0x1p32 - 1)),
      .boost = a.dropout == 1 ? 0 : static_cast<float>(1 / (1 - a.dropout)),
      .scale = static_cast<float>(a.scale),
      .is_causal = a.is_causal};
  const int64_t visited =
      attended == Attended::KeyGradients ? int64_t{args.queries} * args.group : args.keys;
  const Grid grid{
      .blocks = result.size(0) * result.size(1) * ceil_div(result.size(2), kAttentionTile),
      .threads = tile.threads,
      .parts = static_cast<int>(args.parts),
      .depth = ceil_div(visited, kAttentionTile) * ceil_div(args.key_width + args.value_width, 16)};
  Footprint footprint = footprint_of(
      {&result, second}, {&a.query, &a.key, &a.value, a.mask, backward.grad, backward.overlaps});
  attended == Attended::Mixture ? footprint.writes(totals) : footprint.reads(totals);
  queue.launch(Launch(kernel, grid, args).touching(footprint));
}

}  // namespace

void attend(const View& out, const View& totals, const Attention& attention, Queue& queue) {
  launch(Attended::Mixture, out, nullptr, totals, {}, attention, queue);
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
  launch(Attended::KeyGradients, gradients[1], &gradients[2], totals, {&grad, &overlaps}, attention,
         queue);
  launch(Attended::QueryGradient, gradients[0], nullptr, totals, {&grad, &overlaps}, attention,
         queue);
}

}  // namespace strew::math
