// Reading an index, and reporting a bad one.
#ifndef STREW_INDEX
#define STREW_INDEX

#include "vulkan/kernels/element.glsl"
#include "vulkan/kernels/walk.glsl"

// As in plan/bad_index.h.
layout(buffer_reference, std430, buffer_reference_align = 8) coherent buffer BadIndex {
  uint state;
  int dim;
  uint64_t op;
  int64_t index;
  int64_t position;
  int64_t bound;
};
const uint kEmpty = 0;
const uint kClaimed = 1;
const uint kRecorded = 2;

/// Looking for padding slows a kernel that does little for each index by up to half.
layout(constant_id = 16) const bool kMayPad = false;

const uint kNoStep = ~0u;

bool is_below(int64_t index, int64_t bound) { return uint64_t(index) < uint64_t(bound); }

bool pads(TableArgs table, int64_t index) {
  return kMayPad && table.has_padding != 0 && index == table.padding;
}
bool is_bad(TableArgs table, int64_t index) {
  return !is_below(index, table.bound) && !pads(table, index);
}

int64_t load_integer(int64_t address, uint dtype) {
  return integer_of(dtype, load(address, SIZE_OF(dtype)));
}

/// Records a bad index, if the device has none yet. Never call it in a loop: if only one
/// subgroup goes round, Mesa 22.3's lavapipe drops the rest of that subgroup's work.
void report(TableArgs table, int64_t index, int64_t position) {
  BadIndex record = BadIndex(table.record);
  // Reading first keeps a million offenders from queueing their atomics on the bus.
  if (record.state != kEmpty || atomicCompSwap(record.state, kEmpty, kClaimed) != kEmpty) return;
  record.dim = table.dim;
  record.op = table.op;
  record.index = index;
  record.position = position;
  record.bound = table.bound;
  memoryBarrierBuffer();
  record.state = kRecorded;
}

/// Reports the index at a step of the walk, if there is such a step. So a thread need only keep the
/// step, and a valid index costs one comparison.
void report_step(TableArgs table, uint index_dtype, uint step) {
  if (step == kNoStep) return;
  const i64vec4 at = locate(step);
  report(table, load_integer(at[kIndex], index_dtype), at[kPosition]);
}

#endif
