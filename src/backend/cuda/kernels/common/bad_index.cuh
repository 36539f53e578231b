#pragma once

#include "backend/cuda/kernels/common/walk.cuh"
#include "backend/gpu/kernels/index.h"

namespace strew::kernels {

inline bool pads(const TableArgs& table, i64 index) {
  return table.has_padding && index == table.padding;
}

inline bool holds(Window window, i64 index) {
  return static_cast<u64>(index - window.start) < static_cast<u64>(window.size);
}

/// Records a bad index, if the record has none yet.
inline void report_bad_index(const TableArgs& table, i64 index, i64 position) {
  BadIndex& record = *table.record;
  // Reading first keeps a million offenders from queueing their atomics on the bus.
  if (load_fresh(&record.state) != kRecordEmpty ||
      atomicCAS(&record.state, kRecordEmpty, kRecordClaimed) != kRecordEmpty) {
    return;
  }
  record.dim = table.dim;
  record.op = table.op;
  record.index = index;
  record.position = position;
  record.bound = table.bound;
  publish(&record.state, kRecordWritten);
}

/// Reports offset number `i`, into `count` entries, unless it lies in [0, next]. If `next` is
/// itself outside [0, count], the limit is `count`.
inline void check_offset(const TableArgs& offsets, i64 i, i64 offset, i64 next, i64 count) {
  const i64 most = next >= 0 && next < count ? next : count;
  if (offset >= 0 && offset <= most) return;
  TableArgs table = offsets;
  table.bound = (offset < 0 || offset > count ? count : most) + 1;
  report_bad_index(table, offset, i);
}

/// Checks a thread's indices. A valid one costs a comparison: only the step of a bad one is kept,
/// and `report` works out the rest.
template <typename Index, typename Walk, bool kMayPad = true>
class IndexGuard {
 public:
  using Offset = typename Walk::Offset;

  IndexGuard(const TableArgs& table, const Walk& walk) : table_(table), walk_(walk) {}

  i64 read(const Place<Offset>& at) const {
    return convert<i64>(operand<Index>(walk_, kIndex)[at[kIndex]]);
  }

  /// Wraps `index`, and returns whether it is within the bound. Padding outside the bound is not
  /// reported. Padding within it is admitted, so a kernel that may meet that must test for it.
  bool admits(i64& index, Offset step) {
    if (index < 0) index += table_.wrap;
    const bool valid = static_cast<u64>(index) < static_cast<u64>(table_.bound);
    if (!valid && !(kMayPad && pads(table_, index))) bad_step_ = step;
    return valid;
  }

  void report() const {
    if (bad_step_ < 0) return;
    const Place<Offset> at = locate(walk_, bad_step_);
    report_bad_index(table_, read(at),
                     reinterpret_cast<i64>(walk_.data[kPosition]) + at[kPosition]);
  }

 private:
  const TableArgs& table_;
  const Walk& walk_;
  Offset bad_step_ = -1;
};

}  // namespace strew::kernels
