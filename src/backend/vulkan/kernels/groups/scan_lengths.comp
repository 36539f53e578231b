#version 460
// scan_lengths: turns lengths into offsets.
//
// Work:      a workgroup to a stretch, in two launches: the first finds each stretch's sum, and the
//            second adds up the earlier ones and writes. A thread takes neighbouring lengths.
// Result:    a negative length counts as 0.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/bad_index.glsl"
#include "backend/vulkan/kernels/groups/scan.glsl"

/// `sum_before` in limbs, since a subgroup need not be able to add 64 bits.
int64_t long_sum_before(int64_t n, out int64_t total) {
  const int kLimbBits = 21;
  int64_t before = 0;
  total = 0;
  UNROLLED for (int shift = 0; shift < 63; shift += kLimbBits) {
    uint of_limb;
    before += int64_t(sum_before(uint(n >> shift) & (1u << kLimbBits) - 1, of_limb)) << shift;
    total += int64_t(of_limb) << shift;
  }
  return before;
}

int64_t length_at(uint i) {
  return load_integer(args.lengths + int64_t(i) * (args.stride * int(SIZE_OF(kIndexType))),
                      kIndexType);
}

void main() {
  int64_t own = 0;
  ROLLED for (uint first = 0; kWrites && first < workgroup(); first += kWorkgroupSize) {
    const uint s = first + thread();
    if (s < workgroup()) own += int64_of(load(args.sums + 8 * s, 8));
  }
  int64_t earlier;
  long_sum_before(own, earlier);

  const uint begin = workgroup() * uint(args.stretch);
  const uint end = min(begin + uint(args.stretch), uint(args.count));
  uint bad_step = kNoStep;
  ROLLED for (uint round = begin; round < end; round += kWorkgroupSize * kLengthsEach) {
    const uint first = round + thread() * kLengthsEach;
    int64_t through[kLengthsEach];
    own = 0;
    UNROLLED for (uint u = 0; u < kLengthsEach; ++u) {
      const int64_t given = first + u < end ? length_at(first + u) : 0l;
      const bool is_negative = uint64_t(given) >> 63 != 0;
      if (is_negative) bad_step = first + u;
      own += is_negative ? 0l : is_below(given, kLongestLength) ? given : kLongestLength;
      through[u] = own;
    }
    int64_t total;
    const int64_t before = earlier + long_sum_before(own, total);
    UNROLLED for (uint u = 0; u < kLengthsEach; ++u) {
      if (!kWrites || first + u >= end) continue;
      store(args.offsets + 8 * int64_t(first + u + 1), 8, pack_of(before + through[u]));
    }
    earlier += total;
  }

  if (kWrites && bad_step != kNoStep) report(args.table, length_at(bad_step), int64_t(bad_step));
  if (thread() != 0) return;
  if (!kWrites) store(args.sums + 8 * workgroup(), 8, pack_of(earlier));
  if (!kWrites || end < uint(args.count)) return;
  store(args.offsets, 8, uvec4(0));
  if (args.has_total && earlier != args.table.bound) report(args.table, earlier, args.count);
}
