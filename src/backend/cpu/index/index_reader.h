#pragma once

#include "backend/cpu/copy/convert.h"
#include "plan/index.h"

namespace strew::cpu {

using IndexBlock = std::array<int64_t, kBlock>;

/// Reads the operand `kIndex` of a walk, which has any integer dtype, as int64.
class IndexReader {
 public:
  IndexReader(const Walk& walk, const TableAxis& table)
      : walk_(walk), table_(table), widen_(DType::Int64, walk.operands[kIndex].dtype) {}

  /// Reads `count` <= `kBlock` indices from `at` on, along `axis`.
  void read_unchecked(IndexBlock& block, const Offsets& at, const Axis& axis, int64_t count) const {
    widen_(dense_view(block.data(), sizeof(int64_t), count),
           view_of(walk_, kIndex, at, axis, kUnitAxis), {count});
  }

  /// The same, but wraps them if the table does, and throws `IndexError` for the first bad one.
  /// Padding stays in the block.
  void read(IndexBlock& block, const Offsets& at, const Axis& axis, int64_t count) const {
    read_unchecked(block, at, axis, count);
    // The sign bit survives only if every index is below the bound and none is negative.
    const auto bound = static_cast<uint64_t>(table_.bound);
    uint64_t all_valid = ~uint64_t{0};
    for (int64_t i = 0; i < count; ++i) all_valid &= (block[i] - bound) & ~block[i];
    if ((all_valid >> 63) != 0) return;

    for (int64_t i = 0; i < count; ++i) {
      if (table_.admits(block[i]) || block[i] == table_.padding) continue;
      reject(block[i], advanced(at, axis, i));
    }
  }

  /// Throws for the first bad index within `shape`, if there is one.
  void check(const Offsets& at, const Axis& inner, const Axis& outer, Shape2d shape) const {
    IndexBlock block;
    for (int64_t row = 0; row < shape.rows; ++row) {
      for (int64_t i = 0; i < shape.columns; i += kBlock) {
        read(block, advanced(advanced(at, outer, row), inner, i), inner,
             std::min(kBlock, shape.columns - i));
      }
    }
  }

  /// Calls `visit(step, index)` on some steps along `axis`, unchecked.
  template <typename Visit>
  void for_each(const Axis& axis, Range steps, const Visit& visit) const {
    IndexBlock block;
    for (int64_t first = steps.begin; first < steps.end; first += kBlock) {
      const int64_t count = std::min(kBlock, steps.end - first);
      read_unchecked(block, advanced({}, axis, first), axis, count);
      for (int64_t i = 0; i < count; ++i) visit(first + i, block[i]);
    }
  }

  [[noreturn]] void reject(int64_t index, const Offsets& at) const {
    const auto first = static_cast<int64_t>(walk_.operands[kPosition].address);
    throw IndexError(table_.op, table_.dim, index, first + at[kPosition], table_.bound);
  }

 private:
  const Walk& walk_;
  TableAxis table_;
  Converter widen_;
};

}  // namespace strew::cpu
