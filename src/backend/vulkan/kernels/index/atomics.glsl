// Reducing into memory that other threads update too. Atomics of 32 bits can sum int32 and int64,
// and find int32 and float32 extremes. Floats are summed only where the device adds them.
#ifndef STREW_ATOMICS
#define STREW_ATOMICS

#include "backend/vulkan/kernels/common/reducers.glsl"

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Signed { int number; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Float { float number; };

#if defined(STREW_FLOAT_ATOMICS) && defined(STREW_FLOAT64)
#define STREW_FLOAT64_ATOMICS
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Double { double number; };
#endif

/// The halves are added apart, so the sum is right only once every thread is done.
void add_to_int64(int64_t address, uvec2 value) {
  uint carry;
  uaddCarry(atomicAdd(Word32(uint64_t(address)).bits, value.x), value.x, carry);
  if (value.y + carry != 0) atomicAdd(Word32(uint64_t(address + 4)).bits, value.y + carry);
}

/// Whether an atomic addition, which flushes subnormals, is right whatever `bits` are added to.
bool adds_safely(uint bits) { return (bits & ~kSign) >= kTiny; }

void add_to_float(int64_t address, uint value) {
#ifdef STREW_FLOAT_ATOMICS
  if (adds_safely(value)) {
    atomicAdd(Float(uint64_t(address)).number, as_float(value));
    return;
  }
#endif
  Word32 sum = Word32(uint64_t(address));
  // Adding +0.0 changes only -0.0.
  if (value == 0) atomicCompSwap(sum.bits, kSign, 0);
  // Take the sum out, and put it back with the value added. What that displaces is added in turn.
  // So threads at one address merge their values, where in a loop of swaps all but one would fail.
  ROLLED for (uint held = value == 0 ? kSign : value; held != kSign;) {
    held = atomicExchange(sum.bits, add_floats(atomicExchange(sum.bits, kSign), held));
  }
}

void extend(uint reduce, uint dtype, int64_t address, uint value) {
  // A stale value is safe to compare with, and an old NaN of any sign stays.
  if (!beats(reduce, dtype, pack_of(value), load(address, 4), true)) return;
  const uint64_t at = uint64_t(address);
  // Negative floats are in order as unsigned numbers, but reversed. A NaN takes the winning bits.
  if (is_nan(dtype, pack_of(value))) value = reduce == kAmax ? ~kSign : ~0u;
  if (dtype == kInt32 || int(value) >= 0) {
    if (reduce == kAmax) atomicMax(Signed(at).number, int(value));
    if (reduce == kAmin) atomicMin(Signed(at).number, int(value));
  } else {
    if (reduce == kAmax) atomicMin(Word32(at).bits, value);
    if (reduce == kAmin) atomicMax(Word32(at).bits, value);
  }
}

void reduce_into(uint reduce, uint dtype, int64_t address, uvec4 value) {
  if (reduce == kSet) {
    store(address, SIZE_OF(dtype), value);
  } else if (!sums(reduce)) {
    extend(reduce, dtype, address, value.x);
  } else if (dtype == kFloat32) {
    add_to_float(address, value.x);
#ifdef STREW_FLOAT64_ATOMICS
  } else if (dtype == kFloat64) {
    atomicAdd(Double(uint64_t(address)).number, as_double(value));
#endif
  } else if (dtype == kInt64) {
    add_to_int64(address, value.xy);
  } else {
    atomicAdd(Word32(uint64_t(address)).bits, value.x);
  }
}

#endif
