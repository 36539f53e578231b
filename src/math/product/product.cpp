#include "math/product/product.h"

#include "math/product/strategies.h"

namespace strew::math {

void Index::add(const IndexAxis& axis) {
  if (axis.extent == 1) return;
  if (empty()) return push_back(axis);
  IndexAxis& last = (*this)[size() - 1];
  const auto continues = [&](int64_t next, int64_t step) { return next == step * last.extent; };
  if (std::ranges::equal(axis.stride, last.stride, continues) &&
      std::ranges::equal(axis.move, last.move, continues)) {
    last.extent *= axis.extent;
  } else {
    push_back(axis);
  }
}

int64_t Index::count() const {
  int64_t steps = 1;
  for (const IndexAxis& axis : *this) steps *= axis.extent;
  return steps;
}

bool Index::has_packs_of(int count) const {
  return empty() ||
         ((*this)[0].move == Position{} && (size() == 1 || fastest().extent % count == 0));
}

void Product::exchange(int operand, int other_operand, int index, int other_index) {
  const auto swap_in = [&](auto& each) { std::swap(each[operand], each[other_operand]); };
  swap_in(batch.operands);
  for (Axis& axis : batch.axes) swap_in(axis.stride);
  for (Index& axes : by) {
    for (Axis& axis : axes) swap_in(axis.stride);
  }
  std::swap(by[index], by[other_index]);
  if (image.factor == operand || image.factor == other_operand)
    image.factor ^= operand ^ other_operand;
}

kernels::Access Product::access_of(int k, int index, int count) const {
  using enum kernels::Access;
  const Axis* along = index == kByBatch ? batch.axes.begin() : by[index].begin();
  if (index != kByBatch && (by[index].empty() || !by[index].has_packs_of(count))) return Strided;
  if (along->stride[k] != 1) return Strided;
  uint64_t multiples = batch.operands[k].address / batch.operands[k].size();
  const auto note = [&](const auto& axes) {
    for (const Axis& axis : axes) multiples |= &axis == along ? 0 : axis.stride[k];
  };
  note(batch.axes);
  std::ranges::for_each(by, note);
  return multiples % count == 0 ? Aligned : Shifted;
}

namespace {

void check_limits(const Product& product) {
  int64_t most = product.batch.count();
  Offsets reach{};
  for (const Index& index : product.by) {
    most = std::max(most, index.count());
    for (const Axis& axis : index) {
      for (int k = 0; k < kOperands; ++k) reach[k] += (axis.extent - 1) * std::abs(axis.stride[k]);
    }
  }
  // Tiles overshoot.
  if (most > INT32_MAX - (1 << 20) || std::ranges::max(reach) > INT32_MAX) {
    fail<UnsupportedError>(
        "a matrix or an image spans 2^31 elements or more, which is beyond strew's limits");
  }
}

}  // namespace

void multiply(Product& product, Queue& queue) {
  product.batch.merge();
  check_limits(product);
  if (!multiply_tiles(product, queue)) multiply_direct(product, queue);
}

void multiply(const View& out, const ConstView& a, const ConstView& b, const Epilogue& epilogue,
              Queue& queue) {
  const int rank = out.rank();
  const std::array<const ConstView*, kOperands> views{&out, &a, &b, epilogue.addend};
  Product product;
  product.alpha = epilogue.alpha;
  product.beta = epilogue.beta;
  product.footprint = footprint_of({&out}, {&a, &b, epilogue.addend});
  const auto along = [&](int dim, int absent) {
    IndexAxis axis{{out.size(dim), {}}};
    for (int k = 0; k < kOperands; ++k) {
      if (views[k] != nullptr && k != absent)
        axis.stride[k] = broadcast_stride(*views[k], dim, rank);
    }
    return axis;
  };
  for (int k = 0; k < kOperands; ++k) {
    if (views[k] != nullptr) product.batch.operands[k] = Operand(*views[k]);
  }
  for (int d = rank - 2; d-- > 0;) product.batch.add(along(d, -1));
  product.by[kByRow].add(along(rank - 2, kOfRight));
  product.by[kByColumn].add(along(rank - 1, kOfLeft));
  product.by[kByDepth].add(
      {{a.size(a.rank() - 1), {0, a.stride(a.rank() - 1), b.stride(b.rank() - 2), 0}}});
  multiply(product, queue);
}

}  // namespace strew::math
