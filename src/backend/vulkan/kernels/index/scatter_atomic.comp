#version 460
// scatter_atomic: a scatter straight into the table, in any order.
//
// Work:      a thread takes `rounds` rounds of kUnroll steps. In a sum, popular destinations would
//            queue at one address, so a crowd in a subgroup is merged first, and the first
//            destination to ask for one of the workgroup's bins keeps it to the end. Floats go
//            into a table of int64 as bands.
// Requires:  what atomics.glsl can reduce. If there are bins, offsets of 32 bits.
// Otherwise: a sort.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/lenient.glsl"

#include "backend/vulkan/kernels/index/bins.glsl"

// The offset of each bin's destination. No offset is odd.
shared int owners[kBins];
const int kUnowned = 1;

// Merges the values bound for the first thread's destination into that thread's.
void merge_crowd(int64_t address, inout uvec4 value, inout bool live) {
  const uvec2 own = pack_of(address).xy;
  const bool joins = own == subgroupBroadcastFirst(own) && live && suits_bins(value) &&
                     value != identity(kSum, kBinType);
  const uvec4 crowd = subgroupBallot(joins);
  if (subgroupBallotBitCount(crowd) < kCrowd) return;
  const uint total = kBinType == kInt32 ? subgroupAdd(joins ? value.x : 0)
                                        : bits_of(subgroupAdd(joins ? as_float(value.x) : 0));
  if (joins) {
    value.x = total;
    live = gl_SubgroupInvocationID == subgroupBallotFindLSB(crowd);
  }
}

void accumulate(int64_t address, uvec4 value) {
  if (kBins > 1 && suits_bins(value)) {
    const int offset = int(address - walk.first[kTable]);
    // Fibonacci hashing spreads offsets of any stride.
    const uint bin = (uint(offset) / 4 * 0x9e3779b9u >> 16) * kBins >> 16;
    int owner = owners[bin];
    if (owner == kUnowned) owner = atomicCompSwap(owners[bin], kUnowned, offset);
    if (owner == kUnowned || owner == offset) {
      add_to_bin(bin, value);
      return;
    }
  }
  add_to_table(address, value, args.values.constant);
}

const bool kBanded = kTableType == kInt64 && kValueType >= kFloat16 && kValueType <= kFloat32;

// What a float32 adds, and to which band.
uvec4 band_term(uint bits, out uint band) {
  const bool negative = int(bits) < 0;
  const uint shift = uint(exponent_of(bits) + 149);
  const int digits = int(digits_of(bits));
  band = is_finite(bits) ? shift / kBandBits : kBands;
  if (is_finite(bits)) return pack_of(int64_t(negative ? -digits : digits) << shift % kBandBits);
  const bool is_both = is_nan(kFloat32, pack_of(bits));
  return uvec4(is_both || !negative, is_both || negative, 0, 0);
}

void take_round(uint first, inout uint bad_step) {
  int64_t lines[kUnroll];
  int64_t indices[kUnroll];
  uvec4 values[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const i64vec4 at = locate(min(first + u * kWorkgroupSize, walk.count - 1));
    lines[u] = at[kTable];
    indices[u] = wrapped(args.table, load_integer(at[kIndex], kIndexType));
    values[u] = kIsConstant ? element(pack_of(args.values.constant), SIZE_OF(kValueType), 0)
                            : load(at[kValues], SIZE_OF(kValueType));
  }

  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uint step = first + u * kWorkgroupSize;
    if (step < walk.count && is_bad(args.table, indices[u])) bad_step = step;
    const int64_t slot = indices[u] - args.table.window.start;
    int64_t address = lines[u] + narrowed(slot * (args.table.stride * int(SIZE_OF(kTableType))));
    bool live = step < walk.count && is_below(slot, args.table.window.size);
    uvec4 value =
        kCounting ? pack_of(1u) : prepared(args.values, kTableType, kValueType, values[u]);
    if (kBanded) {
      uint band;
      value = band_term(convert(kFloat32, kValueType, values[u]).x, band);
      address += 8 * band * args.band_stride;
    }
    if (kScales) value = multiply_reals(kTableType, value, pack_of(args.values.alpha));
    if (kMayCrowd && SIZE_OF(kBinType) == 4) merge_crowd(address, value, live);
    if (live && kReduce == kSum) accumulate(address, value);
    if (live && kReduce != kSum) reduce_into(kReduce, kTableType, address, value);
  }
}

void main() {
  if (kBins > 1) {
    ROLLED for (uint bin = gl_LocalInvocationIndex; bin < kBins; bin += kWorkgroupSize) {
      owners[bin] = kUnowned;
      clear_bin(bin);
    }
    barrier();
  }

  uint bad_step = kNoStep;
  ROLLED for (uint round = 0; round < args.rounds; ++round) {
    take_round(own_step(round * kUnroll, args.rounds * kUnroll), bad_step);
  }
  report_step(args.table, kIndexType, bad_step);

  if (kBins > 1) {
    barrier();
    ROLLED for (uint bin = gl_LocalInvocationIndex; bin < kBins; bin += kWorkgroupSize) {
      add_to_table(walk.first[kTable] + owners[bin], read_bin(bin), args.values.constant);
    }
  }
}
