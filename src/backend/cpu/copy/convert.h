#pragma once

#include "backend/cpu/kernels/casts.h"
#include "backend/cpu/kernels/moves.h"
#include "backend/cpu/runtime/threads.h"

namespace strew::cpu {

/// Copies 2D views of any strides from one dtype to another, or to the same.
class Converter {
 public:
  Converter(DType to, DType from, bool conjugate = false, Stores stores = Stores::Cached);

  /// The operands are disjoint, or identical and conjugated.
  void operator()(const View2d& dst, const View2d& src, Shape2d shape) const;
  /// The same over some steps of a walk, from `kSrc` to `kDst`.
  void operator()(const Walk& walk, Range steps) const;

  /// Whether elements stay as they are.
  bool only_moves() const { return casts_.last == nullptr; }

 private:
  void cast_repeats(const View2d& dst, const View2d& src, Shape2d shape) const;
  void cast_block(const View2d& dst, const View2d& src, Shape2d block, Stores stores) const;

  Casts casts_{};
  int to_size_;
  int from_size_;
  Stores stores_;
};

}  // namespace strew::cpu
