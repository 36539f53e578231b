#pragma once

#include "cpu/convert.h"
#include "plan/index.h"

namespace strew::cpu {

using IndexBlock = std::array<int64_t, kBlock>;

/// Calls `visit(position, value)` on elements [begin, end) of a list of any integer dtype.
template <typename Visit>
void for_each_integer(Operand list, int64_t stride, int64_t begin, int64_t end,
                      const Visit& visit) {
  const Converter widen(DType::Int64, list.dtype);
  IndexBlock block;
  for (int64_t first = begin; first < end; first += kBlock) {
    const int64_t count = std::min(kBlock, end - first);
    widen(block.data(), 1, list.at(first * stride), stride, count);
    for (int64_t i = 0; i < count; ++i) visit(first + i, block[i]);
  }
}

/// Reads indices of any integer dtype as int64, so that kernels see one type and no bad index.
class IndexReader {
 public:
  IndexReader(const Walk& walk, const TableAxis& table)
      : index_(walk.operands[kIndex]),
        first_position_(static_cast<int64_t>(walk.operands[kPosition].address)),
        table_(table),
        widen_(DType::Int64, index_.dtype) {}

  /// Reads `count` <= `kBlock` indices from `at` on, along `axis`. Throws `IndexError`.
  void read(IndexBlock& block, const Offsets& at, const Axis& axis, int64_t count) const {
    widen_(block.data(), 1, index_.at(at[kIndex]), axis.stride[kIndex], count);
    // The sign bit survives only if every index is below the bound and none is negative.
    const auto bound = static_cast<uint64_t>(table_.bound);
    uint64_t all_valid = ~uint64_t{0};
    for (int64_t i = 0; i < count; ++i) all_valid &= (block[i] - bound) & ~block[i];
    if ((all_valid >> 63) != 0) return;

    int64_t i = 0;
    while (static_cast<uint64_t>(block[i]) < bound) ++i;
    throw IndexError(table_.op, table_.dim, block[i],
                     first_position_ + advanced(at, axis, i)[kPosition], table_.bound);
  }

 private:
  Operand index_;
  int64_t first_position_;
  TableAxis table_;
  Converter widen_;
};

}  // namespace strew::cpu
