#include "math/product/strategies.h"

namespace strew::math {
namespace {

kernels::ProductIndex encoded(const Index& index) {
  kernels::ProductIndex made{.axes = {}, .count = static_cast<u32>(index.count())};
  IndexAxis faster{kUnitAxis};
  for (kernels::IndexAxis* next = made.axes; const IndexAxis& axis : index) {
    for (int k = 0; k < kOperands; ++k)
      next->leap[k] = static_cast<i32>(axis.stride[k] - faster.extent * faster.stride[k]);
    for (int d = 0; d < 3; ++d)
      next->move[d] = static_cast<i32>(axis.move[d] - faster.extent * faster.move[d]);
    next->multiplier = gpu::multiplier_for(axis.extent, 32);
    next++->shift = floor_log2(axis.extent - 1);
    faster = axis;
  }
  return made;
}

kernels::Bits wide_pack(const Scalar& number, DType dtype) {
  const Value value = value_of(number, wide_dtype(dtype));
  if (!has_tiles(dtype)) return value.as<kernels::Bits>();
  const u64 pair = value.as<u32>() * 0x1'0000'0001ULL;
  return {pair, pair};
}

}  // namespace

Parts::Parts(Product& product, int64_t wanted, int64_t granule, Queue& queue)
    : product_(product),
      queue_(queue),
      depth_(round_up(ceil_div(product.by[kByDepth].count(), wanted), granule)),
      count_(static_cast<int>(ceil_div(product.by[kByDepth].count(), depth_))),
      pitch_(count_ == 1
                 ? 0
                 : round_up(product.results() * size_of(wide_dtype(product.dtype())), kWidestWord)),
      partials_(queue.scratch(count_ * pitch_)) {
  if (count_ == 1) return;
  const Operand first(partials_.data(), wide_dtype(product.dtype()));
  Product& sum = sum_.emplace(product);
  int64_t stride = 1;
  const auto lay_out = [&](auto& axes, auto& summed) {
    for (int d = 0; d < axes.size(); ++d) {
      axes[d].stride[kOfResult] = summed[d].stride[kOfRight] =
          std::exchange(stride, stride * axes[d].extent);
      axes[d].stride[kOfAddend] = summed[d].stride[kOfLeft] = 0;
    }
  };
  lay_out(product.by[kByColumn], sum.by[kByColumn]);
  lay_out(product.by[kByRow], sum.by[kByRow]);
  lay_out(product.batch.axes, sum.batch.axes);

  product.batch.operands[kOfResult] = sum.batch.operands[kOfRight] = first;
  product.batch.operands[kOfAddend] = sum.batch.operands[kOfLeft] = {};
  product.alpha = 1;
  product.footprint.push_back({first.address, first.address + count_ * pitch_, true});
  // Scratch may be what the product before this one has just let go.
  product.continues = false;
  sum.footprint = product.footprint;
  sum.continues = false;
  sum.image = {};
  // Neighbouring threads then read neighbouring partial results.
  if (sum.by[kByColumn].empty()) std::swap(sum.by[kByRow], sum.by[kByColumn]);
  sum.by[kByDepth] = {};
  sum.by[kByDepth].add({{count_, {0, 0, pitch_ / first.size(), 0}}});
}

kernels::ProductConstants Parts::constants(int along, int results, Variant variant) const {
  const Product& p = product_;
  const int64_t extent = along == kByBatch ? p.batch.axes[0].extent : p.by[along].count();
  const auto packs = [&](int k) {
    return results == 4 && extent % 4 == 0 && p.access_of(k, along, 4) == kernels::Access::Aligned;
  };
  const bool has_addend = p.batch.operands[kOfAddend].address != 0;
  // An index with no axes shares the pipelines of those with one.
  const auto rank = [&](int index) { return std::max(p.by[index].size(), 1) << 4 * index; };
  return {.type = p.dtype(),
          .result_type = p.batch.operands[kOfResult].dtype,
          .ranks = rank(kByRow) | rank(kByColumn) | rank(kByDepth),
          .image = p.image.rank == 0 ? 0 : p.image.factor,
          .image_rank = p.image.rank,
          .has_addend = has_addend,
          .packs_result = packs(kOfResult),
          .packs_addend = has_addend && packs(kOfAddend),
          .variant = variant};
}

kernels::ProductArgs Parts::args() const {
  const Product& p = product_;
  kernels::ProductArgs made{};
  made.alpha = wide_pack(p.alpha, p.dtype());
  made.beta = wide_pack(p.beta, p.dtype());
  made.scales = std::visit([](auto x) { return x != decltype(x){1}; }, p.alpha.value());
  made.part_pitch = pitch_;
  std::ranges::transform(p.by, made.by, encoded);
  std::ranges::copy(p.image.corner, made.corner);
  std::ranges::copy(p.image.size, made.image);
  made.parts = count_;
  made.part_depth = depth_;
  return made;
}

void Parts::finish() {
  if (sum_) multiply(*sum_, queue_);
}

}  // namespace strew::math
