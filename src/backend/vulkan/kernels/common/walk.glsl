// From the number of a step to the addresses of its operands.
#ifndef STREW_WALK
#define STREW_WALK

layout(binding = 1, std430) uniform Walk { ByteWalk walk; };

/// An offset, of which the driver need then work out only the bits that count.
int64_t narrowed(int64_t offset) { return kFar ? offset : int64_t(int(offset)); }

/// The steps along the axes that are slower than this one.
uint quotient(uint step, DeviceAxis axis) {
  uint high;
  uint low;
  umulExtended(step, uint(axis.multiplier), high, low);
  return high >> uint(axis.shift);
}

void take_axis(DeviceAxis axis, inout uint step, inout i64vec4 offsets) {
  const i64vec4 leap = i64vec4(axis.leap[0], axis.leap[1], axis.leap[2], axis.leap[3]);
  offsets =
      kFar ? offsets + int64_t(step) * leap : i64vec4(ivec4(offsets) + int(step) * ivec4(leap));
  step = quotient(step, axis);
}

i64vec4 origin() { return i64vec4(walk.first[0], walk.first[1], walk.first[2], walk.first[3]); }

i64vec4 locate(uint step) {
  i64vec4 offsets = i64vec4(0);
  take_axis(walk.axes[0], step, offsets);
  take_axis(walk.axes[1], step, offsets);
  if (!kMatrix) {
    ROLLED for (uint d = 2; d < walk.rank; ++d) take_axis(walk.axes[d], step, offsets);
  }
  return origin() + offsets;
}

/// The same with no loop, for a kernel that is specialised on the walk's rank.
i64vec4 locate(uint step, uint rank) {
  i64vec4 offsets = i64vec4(0);
  UNROLLED for (uint d = 0; d < rank; ++d) take_axis(walk.axes[d], step, offsets);
  return origin() + offsets;
}

/// Step `u` of the `steps` that each thread takes. Neighbouring threads take neighbouring ones.
uint own_step(uint u, uint steps) {
  return (workgroup() * steps + u) * kWorkgroupSize + gl_LocalInvocationIndex;
}

#endif
