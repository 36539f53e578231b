// Reading an index, and reporting a bad one.
#ifndef STREW_BAD_INDEX
#define STREW_BAD_INDEX

#include "backend/vulkan/kernels/common/element.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"

layout(buffer_reference, std430, buffer_reference_align = 8) coherent buffer Record {
  BadIndex bad;
};

const uint kNoStep = ~0u;

bool is_below(int64_t index, int64_t bound) { return uint64_t(index) < uint64_t(bound); }

int64_t load_integer(int64_t address, uint dtype) {
  return integer_of(dtype, load(address, SIZE_OF(dtype)));
}

/// Records a bad index, if the record has none yet. Never call it in a loop: if only one
/// subgroup goes round, Mesa 22.3's lavapipe drops the rest of that subgroup's work.
void report(TableArgs table, int64_t index, int64_t position) {
  Record record = Record(uint64_t(table.record));
  // Reading first keeps a million offenders from queueing their atomics on the bus.
  if (record.bad.state != kRecordEmpty ||
      atomicCompSwap(record.bad.state, kRecordEmpty, kRecordClaimed) != kRecordEmpty) {
    return;
  }
  record.bad.dim = table.dim;
  record.bad.op = table.op;
  record.bad.index = index;
  record.bad.position = position;
  record.bad.bound = table.bound;
  memoryBarrierBuffer();
  record.bad.state = kRecordWritten;
}

/// Reports the index at a step of the walk, if there is such a step. So a thread need only keep the
/// step, and a valid index costs one comparison.
void report_step(TableArgs table, uint index_dtype, uint step) {
  if (step == kNoStep) return;
  const i64vec4 at = locate(step);
  report(table, load_integer(at[kIndex], index_dtype), at[kPosition]);
}

#endif
