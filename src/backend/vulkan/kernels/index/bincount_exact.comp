#version 460
// bincount_exact: sums a list of floats into few bins with no rounding, and so in no order.
//
// Work:      as bincount_shared, but each bin is a fixed-point number that spans float32's range.
// Requires:  operand kTable is `kExactWords` zeroed int64 for each bin.
// Result:    what bincount_round takes.
// Otherwise: a sort.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/index/atomics.glsl"
const bool kChecks = true;
#include "backend/vulkan/kernels/index/list.glsl"

shared uint words[kWords];

bool is_limb(uint word) { return word % kExactWords < kLimbs; }

void add_exactly(uint first, uint stride, uint bits) {
  const bool negative = int(bits) < 0;
  uint flags = bits != kSign ? kNotNegativeZero : 0;
  if (!is_finite(bits)) {
    flags = is_nan(kFloat32, pack_of(bits)) ? kPositiveInfinity | kNegativeInfinity
                                            : (negative ? kNegativeInfinity : kPositiveInfinity);
  }
  const uint known = first + kLimbs * stride;
  if ((flags & ~words[known]) != 0) atomicOr(words[known], flags);
  if (!is_finite(bits)) return;

  const uint shift = uint(exponent_of(bits) + 149);
  const int digits = int(digits_of(bits));
  int64_t rest = int64_t(negative ? -digits : digits) << shift % 32;
  // The top limb has room for 2^41 of the largest values, so a carry never passes it.
  ROLLED for (uint limb = first + shift / 32 * stride; rest != 0; limb += stride) {
    uint carry;
    uaddCarry(atomicAdd(words[limb], uint(rest)), uint(rest), carry);
    rest = int(rest >> 32) + int(carry);
  }
}

void take(int64_t index, uvec4 weight) {
  const uint bin = saturated(index) - window_start;
  const uint copies = 1u << args.copies_log2;
  if (bin < window_size) {
    add_exactly(bin * kExactWords * copies + (gl_LocalInvocationIndex & copies - 1), copies,
                convert(kFloat32, kWeightType, weight).x);
  }
}

void main() {
  open_window();
  const uint count = window_size * kExactWords;
  const uint copies = 1u << args.copies_log2;
  ROLLED for (uint i = gl_LocalInvocationIndex; i < count * copies; i += kWorkgroupSize) {
    words[i] = is_limb(i >> args.copies_log2) ? kLimbBias : 0;
  }
  barrier();
  take_list();
  barrier();

  ROLLED for (uint word = gl_LocalInvocationIndex; word < count; word += kWorkgroupSize) {
    int64_t total = 0;
    ROLLED for (uint c = 0; c < copies; ++c) {
      const int64_t copy = int64_t(words[word * copies + (word + c & copies - 1)]);
      total = is_limb(word) ? total + copy - int64_t(kLimbBias) : total | copy;
    }
    if (total == 0) continue;
    const int64_t target = walk.first[kTable] + 8 * int64_t(window_start * kExactWords + word);
    if (is_limb(word)) {
      add_to_int64(target, pack_of(total).xy);
    } else {
      atomicOr(Word32(uint64_t(target)).bits, uint(total));
    }
  }
}
