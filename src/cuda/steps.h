// Walks in the form that kernels take them.
#pragma once

#include "cuda/queue.h"
#include "gpu/slots.h"

namespace strew::cuda {

/// Writes the axes of a merged walk, for kernels whose offsets have `offset_bytes`.
void encode_axes(const Walk& walk, int offset_bytes, kernels::DeviceAxis* encoded);

/// For a walk that is part of a kernel's arguments, and has no addresses.
template <int kAxes>
kernels::DeviceWalk<i64, kAxes> encode_walk(const Walk& walk, int offset_bytes) {
  kernels::DeviceWalk<i64, kAxes> encoded{{}, walk.count(), walk.axes.size(), {}};
  encode_axes(walk, offset_bytes, encoded.axes);
  return encoded;
}

/// Of operand `k`, if it also moves along `inner`.
kernels::Bounds bounds_of(const Walk& walk, int k, const Axis& inner = kUnitAxis);

/// Whether kernels can take a merged walk with 32-bit offsets, if they also move along `inner`.
bool is_narrow(const Walk& walk, std::initializer_list<Axis> inner = {});

/// A merged walk, encoded for the smallest class of `DeviceWalk` that holds it.
class Steps {
 public:
  /// At each step the kernel also moves along `inner`, and along `second` if it has two such axes.
  explicit Steps(const Walk& walk, const Axis& inner = kUnitAxis, const Axis& second = kUnitAxis);

  /// The class's name, for a `KernelId`.
  const char* type() const { return type_; }
  int offset_bytes() const { return offset_bytes_; }
  const kernels::AnyWalk& encoded() const { return encoded_; }
  int64_t count() const { return encoded_.count; }

  /// For threads that work alone on `unroll` steps each.
  Grid grid(int unroll) const;

 private:
  const char* type_;
  int offset_bytes_;
  kernels::AnyWalk encoded_;
};

/// A walk's rows, cut into the slots of kernels/pack.cuh.
struct Slots {
  /// Elements in a slot.
  int count;
  kernels::Row row;
  Steps steps;
};

/// Slots are aligned in operand `kDst`, and as wide as `widest` where rows are dense and long.
Slots cut_into_slots(const Walk& walk, int widest);

}  // namespace strew::cuda
