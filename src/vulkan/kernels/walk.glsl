// From the number of a step to the addresses of its operands.
#ifndef STREW_WALK
#define STREW_WALK

/// Whether the walk has two axes, and whether its offsets need 64 bits.
layout(constant_id = 2) const bool kMatrix = false;
layout(constant_id = 3) const bool kFar = false;

layout(binding = 1, std430) uniform Steps { DeviceWalk walk; };

// The operands, as in plan/operands.h.
const int kDst = 0;
const int kSrc = 1;
const int kValues = 0;
const int kIndex = 1;
const int kTable = 2;
const int kPosition = 3;
const int kOut = 0;
const int kInput = 1;
const int kSaved = 2;
const int kSerial = 3;
const int kTotals = 1;
const int kCounts = 2;
const int kColumn = 2;
const int kCut = 2;
const int kEntry = 0;
const int kLane = 2;
const int kWinners = 3;

/// An offset, of which the driver need then work out only the bits that count.
int64_t narrowed(int64_t offset) { return kFar ? offset : int64_t(int(offset)); }

/// The steps along the axes that are slower than this one.
uint quotient(uint step, DeviceAxis axis) {
  uint high;
  uint low;
  umulExtended(step, axis.multiplier, high, low);
  return high >> axis.shift;
}

void take_axis(DeviceAxis axis, inout uint step, inout i64vec4 offsets) {
  const i64vec4 leap = i64vec4(axis.leap[0], axis.leap[1], axis.leap[2], axis.leap[3]);
  offsets =
      kFar ? offsets + int64_t(step) * leap : i64vec4(ivec4(offsets) + int(step) * ivec4(leap));
  step = quotient(step, axis);
}

i64vec4 locate(uint step) {
  i64vec4 offsets = i64vec4(0);
  take_axis(walk.axes[0], step, offsets);
  take_axis(walk.axes[1], step, offsets);
  if (!kMatrix) {
    ROLLED for (uint d = 2; d < walk.rank; ++d) take_axis(walk.axes[d], step, offsets);
  }
  return i64vec4(walk.first[0], walk.first[1], walk.first[2], walk.first[3]) + offsets;
}

/// Step `u` of the `steps` that each thread takes. Neighbouring threads take neighbouring ones.
uint own_step(uint u, uint steps) {
  return (workgroup() * steps + u) * kThreads + gl_LocalInvocationIndex;
}

#endif
