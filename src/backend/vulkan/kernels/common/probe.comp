#version 460
// probe: tries what the other kernels rely on and Vulkan does not promise, or a driver may
// misreport.
//
// Work:      one part a launch, by the functions that those kernels use. runtime/probe
//            judges the results.
// Requires:  zeros in `results`.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/index/atomics.glsl"
#include "backend/vulkan/kernels/common/bad_index.glsl"
#include "backend/vulkan/kernels/common/number.glsl"

const uint kType = kNumberType;
const uint kNarrower = kNumberSize == 8 ? kFloat32 : kFloat16;

shared uint words[kWords];
shared Number shared_sum;

int64_t result(uint i) { return args.results + 8 * i; }

uvec4 reply(uint ask, uvec4 a, uvec4 b) {
  if (ask == kAskSum) return add_reals(kType, a, b);
  if (ask == kAskProduct) return multiply_reals(kType, a, b);
  if (ask == kAskQuotient) return mean_of(kType, a, int64_of(b));
  if (ask == kAskIsNan) return pack_of(isnan(number_of(kType, a) - number_of(kType, b)) ? 1u : 0u);
  if (ask == kAskFromInt64) return convert_real(kType, kInt64, a);
  if (ask == kAskToInt64) return convert_real(kInt64, kType, a);
  return ask == kAskWidened ? convert_real(kType, kNarrower, a) : convert_real(kNarrower, kType, a);
}

void try_arithmetic(uint i) {
  if (i >= args.count) return;
  const int64_t question = args.questions + 24 * i;
  store(result(i), 8, reply(load(question, 4).x, load(question + 8, 8), load(question + 16, 8)));
}

// The width is counted, since gl_SubgroupSize repeats what the driver reports.
void try_subgroups(uint i) {
  const uint width = subgroupAdd(args.one);
  const uint odd =
      subgroupBallotBitCount(subgroupBallot((gl_SubgroupInvocationID & args.one) != 0));
  const uint opposite = subgroupShuffleXor(thread(), width - 1);
  store(result(i), 8,
        uvec4(width | odd << 8 | subgroupInclusiveAdd(args.one) << 16,
              thread() | opposite << 10 | subgroupMax(thread()) << 20, 0, 0));
}

// Each word is read by another thread than wrote it.
void try_shared_memory(uint i) {
  ROLLED for (uint w = i; w < kWords; w += kWorkgroupSize) words[w] = w * args.one;
  barrier();
  uint wrong = 0;
  ROLLED for (uint w = kWorkgroupSize - 1 - i; w < kWords; w += kWorkgroupSize) wrong +=
      words[w] != w ? 1 : 0;
  store(result(i), 8, uvec4(wrong, args.one, 0, 0));
}

// Every thread of several workgroups adds a unit to each sum. In float64 that is the smallest
// subnormal, which no kernel keeps from its atomics.
void try_atomics(uint i) {
  const uvec4 unit = kType == kFloat64 ? pack_of(args.one) : rounded_to(kType, Number(args.one));
  if (i == 0) {
    words[0] = 0;
    shared_sum = Number(0);
  }
  barrier();
  atomicAdd(words[0], args.one);
#ifdef STREW_FLOAT_ATOMICS
  atomicAdd(shared_sum, number_of(kType, unit));
#endif
  barrier();
  if (i == 0) {
    reduce_into(kSum, kInt32, result(0), pack_of(words[0]));
    reduce_into(kSum, kType, result(1), rounded_to(kType, shared_sum));
  }
  reduce_into(kSum, kType, result(2), unit);
  reduce_into(kSum, kInt64, result(3), pack_of(~0u));
  extend(kAmax, kInt32, result(4), i);
  extend(kAmin, kFloat32, result(5), bits_of(-float(i)));
  if (i == 0) report(args.table, 7, 0);
}

void main() {
  const uint i = gl_LocalInvocationIndex;
  if (kPart == kArithmetic) try_arithmetic(i);
  if (kPart == kSubgroupOperations) try_subgroups(i);
  if (kPart == kSharedMemory) try_shared_memory(i);
  if (kPart == kAtomics) try_atomics(i);
}
