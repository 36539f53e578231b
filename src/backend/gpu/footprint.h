// The memory that a launch touches. Launches whose footprints do not conflict may overlap in time.
#pragma once

#include "plan/walk.h"

namespace strew::gpu {

/// The addresses from `begin` up to, but not including, `end`.
struct Touch {
  uintptr_t begin;
  uintptr_t end;
  bool is_write;

  bool conflicts_with(const Touch& other) const {
    return begin < other.end && other.begin < end && (is_write || other.is_write);
  }
};

class Footprint : public detail::InlineVector<Touch, 12> {
 public:
  Footprint() = default;
  /// Of a kernel that writes a walk's first operand and reads the others, also along `inner`.
  explicit Footprint(const Walk& walk, const Axis& inner = kUnitAxis) {
    for (int k = 0; k < kOperands; ++k) {
      if (walk.operands[k].address != 0) add(walk.operands[k], walk.span_of(k, {inner}), k == 0);
    }
  }

  Footprint& reads(const ConstView& view) { return add(view, false); }
  Footprint& writes(const ConstView& view) { return add(view, true); }

 private:
  Footprint& add(const ConstView& view, bool is_write) {
    return add(Operand(view), {view.lowest_offset(), view.highest_offset()}, is_write);
  }
  Footprint& add(Operand operand, Span span, bool is_write) {
    push_back({operand.address_at(span.lowest), operand.address_at(span.highest + 1), is_write});
    return *this;
  }
};

}  // namespace strew::gpu
