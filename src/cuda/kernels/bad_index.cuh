#pragma once

#include "cuda/kernels/walk.cuh"

namespace strew::kernels {

/// Checks a thread's indices. A valid one costs a comparison: only the step of a bad one is kept,
/// and `report` works out the rest.
template <typename Index, typename Walk>
class IndexGuard {
 public:
  using Offset = typename Walk::Offset;

  IndexGuard(const TableArgs& table, const Walk& walk) : table_(table), walk_(walk) {}

  i64 read(const Place<Offset>& at) const {
    return convert<i64>(operand<Index>(walk_, kIndex)[at[kIndex]]);
  }

  bool admits(i64 index, Offset step) {
    const bool valid = static_cast<u64>(index) < static_cast<u64>(table_.bound);
    if (!valid) bad_step_ = step;
    return valid;
  }

  /// Records a bad index, if this thread met one and the device has none yet.
  void report() const {
    if (bad_step_ < 0 || table_.record == nullptr) return;
    BadIndex& record = *table_.record;
    const volatile u32& state = record.state;
    // Reading first keeps a million offenders from queueing their atomics on the bus.
    if (state != BadIndex::kEmpty ||
        atomicCAS(&record.state, BadIndex::kEmpty, BadIndex::kClaimed) != BadIndex::kEmpty) {
      return;
    }
    const Place<Offset> at = locate(walk_, bad_step_);
    record.dim = table_.dim;
    record.op = table_.op;
    record.index = read(at);
    record.position = reinterpret_cast<i64>(walk_.data[kPosition]) + at[kPosition];
    record.bound = table_.bound;
    publish(&record.state, BadIndex::kWritten);
  }

 private:
  const TableArgs& table_;
  const Walk& walk_;
  Offset bad_step_ = -1;
};

}  // namespace strew::kernels
