// What matrix products and convolutions have in common: a sum over a depth, for each row and column
// of each matrix of a batch. Each of these indices may stand for several axes.
#pragma once

#include "math/families.h"
#include "math/kernels/product.h"

namespace strew::math {

using kernels::kByBatch;
using kernels::kByColumn;
using kernels::kByDepth;
using kernels::kByRow;
using kernels::kOfAddend;
using kernels::kOfLeft;
using kernels::kOfResult;
using kernels::kOfRight;

/// A position in an image.
using Position = std::array<int64_t, 3>;

struct IndexAxis : Axis {
  Position move{};
};

/// Its axes, the fastest first.
class Index : public detail::InlineVector<IndexAxis, kernels::kMostIndexAxes> {
 public:
  /// Appends a slower axis, or joins it to the last if it continues that.
  void add(const IndexAxis& axis);
  int64_t count() const;
  Axis fastest() const { return empty() ? kUnitAxis : Axis((*this)[0]); }
  /// Whether each `count` steps lie on the fastest axis, and at one position.
  bool has_packs_of(int count) const;
};

/// A factor that is 0 wherever a position lies outside `size`.
struct Image {
  int factor = kOfLeft;
  int rank = 0;
  Position corner{};
  Position size{};
};

/// With so few rows or columns, a tile would be mostly empty.
inline constexpr int64_t kThin = 8;

/// It is not empty, and has some depth. An absent operand is at address 0.
struct Product {
  Walk batch;
  std::array<Index, 3> by;
  Image image;
  Scalar alpha = 1;
  Scalar beta = 1;
  Footprint footprint;
  /// Whether it is independent of the product before it, and waits for no more.
  bool continues = false;
  int64_t thin = kThin;

  DType dtype() const { return batch.operands[kOfRight].dtype; }
  int64_t results() const { return batch.count() * by[kByRow].count() * by[kByColumn].count(); }
  /// Exchanges two operands, and two indices.
  void exchange(int operand, int other_operand, int index, int other_index);
  void transpose() { exchange(kOfLeft, kOfRight, kByRow, kByColumn); }
  /// How the packs of `count` steps along `index` lie in operand `k`.
  kernels::Access access_of(int k, int index, int count) const;
};

inline bool has_tiles(DType dtype) { return wide_dtype(dtype) == DType::Float32; }

void multiply(Product& product, Queue& queue);

}  // namespace strew::math
