// Streams through one list of entries, a pack of kCount at a step.
#include "backend/vulkan/kernels/common/lenient.glsl"

const bool kWeighted = kWeightType != kBits8;

/// The includer takes each entry here, whether its index is valid or not. It also defines kChecks,
/// which is whether to report one that is not.
void take(int64_t index, uvec4 weight);

/// A bound has 31 bits at most, so this lies beyond it exactly if the index does.
uint saturated(int64_t index) {
  return kIndexType == kInt64 && unpackUint2x32(index).y != 0 ? ~0u : uint(index);
}

/// This workgroup's bins.
uint window_start;
uint window_size;

/// Those that share their entries are neighbours, so all but one find them in the cache.
void open_window() {
  window_start = workgroup() % args.windows * uint(args.table.window.size);
  window_size = min(uint(args.table.window.size), uint(args.table.bound) - window_start);
}

// Entries count from the first of the walk's first pack.
int64_t address_of(int operand, int64_t entry) {
  return walk.first[operand] + entry * args.pitch[operand];
}

void take_one(int64_t entry) {
  const int64_t index = load_integer(address_of(kIndex, entry), kIndexType);
  const uvec4 weight =
      kWeighted ? load(address_of(kValues, entry), SIZE_OF(kWeightType)) : uvec4(0);
  take(wrapped(args.table, index), weight);
  if (kChecks && is_bad(args.table, wrapped(args.table, index)))
    report(args.table, index, address_of(kPosition, entry));
}

void report_pack(uint step) {
  int64_t entry = int64_t(step) * kCount;
  int64_t index;
  ROLLED for (uint i = 0; i < kCount; ++i, ++entry) {
    index = load_integer(address_of(kIndex, entry), kIndexType);
    if (is_bad(args.table, wrapped(args.table, index))) break;
  }
  report(args.table, index, address_of(kPosition, entry));
}

uvec4 load_pack(int operand, uint step, uint dtype, uint access) {
  const bool is_dense = kCount > 1 && access != kStrided;
  const int64_t stride = is_dense ? int64_t(SIZE_OF(dtype)) : args.pitch[operand];
  return load_part(walk.first[operand] + int64_t(step) * (stride * kCount), SIZE_OF(dtype), kCount,
                   access, stride, kWhole);
}

/// Takes this workgroup's share.
void take_list() {
  const uint own = gl_LocalInvocationIndex;
  const uint share = workgroup() / args.windows;
  if (share == 0 && own < args.head + args.tail) {
    take_one(int64_t(own) - args.head + (own < args.head ? 0l : int64_t(args.packs) * kCount));
  }

  uint bad_step = kNoStep;
  ROLLED for (uint round = 0; round < args.rounds; ++round) {
    const uint first = (share * args.rounds + round) * kUnroll * kWorkgroupSize + own;
    uvec4 indices[kUnroll];
    uvec4 weights[kUnroll];
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      const uint step = min(first + u * kWorkgroupSize, args.packs - 1);
      indices[u] = load_pack(kIndex, step, kIndexType, kAligned);
      weights[u] = kWeighted ? load_pack(kValues, step, kWeightType, kWeightAccess) : uvec4(0);
    }
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      const uint step = first + u * kWorkgroupSize;
      if (step >= args.packs) continue;
      // One test for the whole pack leaves an entry little but its atomic.
      bool has_bad = false;
      UNROLLED for (uint i = 0; i < kCount; ++i) {
        const int64_t given = integer_of(kIndexType, element(indices[u], SIZE_OF(kIndexType), i));
        const int64_t index = wrapped(args.table, given);
        take(index, element(weights[u], SIZE_OF(kWeightType), i));
        has_bad =
            has_bad || (saturated(index) >= uint(args.table.bound) && !pads(args.table, index));
      }
      if (kChecks && has_bad) bad_step = step;
    }
  }
  if (bad_step != kNoStep) report_pack(bad_step);
}
