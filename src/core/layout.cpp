#include "strew/layout.h"

#include <array>

#include "core/fail.h"

namespace strew {
namespace {

// Leaves room to add offsets together and to turn them into bytes of the widest dtype.
constexpr int64_t kMaxSpan = int64_t{1} << 57;

void check_rank(Ints shape) {
  if (shape.size() > kMaxRank) {
    fail<ShapeError>("layout: rank {} is above the limit of {}", shape.size(), kMaxRank);
  }
}

}  // namespace

Layout::Layout(Ints shape) {
  check_rank(shape);
  std::array<int64_t, kMaxRank> strides;
  int64_t stride = 1;
  for (size_t d = shape.size(); d-- > 0;) {
    strides[d] = stride;
    // An overflow here is one of the element count too, which `assign` reports.
    __builtin_mul_overflow(stride, std::max<int64_t>(shape[d], 1), &stride);
  }
  assign(shape, {strides.data(), shape.size()});
}

Layout::Layout(Ints shape, Ints strides) {
  check_rank(shape);
  if (shape.size() != strides.size()) {
    fail<ShapeError>("layout: shape {} and strides {} differ in length", shape, strides);
  }
  assign(shape, strides);
}

void Layout::assign(Ints shape, Ints strides) {
  int64_t nonzero_count = 1;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] < 0) fail<ShapeError>("layout: shape {} has a negative extent", shape);
    if (__builtin_mul_overflow(nonzero_count, std::max<int64_t>(shape[d], 1), &nonzero_count)) {
      fail<ShapeError>("layout: the element count of shape {} overflows 64 bits", shape);
    }
    count_ *= shape[d];
    shape_.push_back(shape[d]);
    strides_.push_back(strides[d]);
  }
  if (empty()) return;

  for (size_t d = 0; d < shape.size(); ++d) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(shape[d] - 1, strides[d], &reach) || reach > kMaxSpan - highest_ ||
        reach < -kMaxSpan - lowest_) {
      fail<ShapeError>("layout: shape {} with strides {} overflows the limit of 2^57 on offsets",
                       shape, strides);
    }
    (reach < 0 ? lowest_ : highest_) += reach;
  }
}

bool Layout::is_contiguous() const {
  if (empty()) return true;
  int64_t expected = 1;
  for (int d = rank(); d-- > 0;) {
    if (size(d) != 1 && stride(d) != expected) return false;
    expected *= size(d);
  }
  return true;
}

}  // namespace strew
