#version 460
// bincount_largest: the search for a bincount's length. Negative numbers count as the largest.
//
// Work:      none, if kOnlyIfBad is set and the record holds no bad index.
// Result:    each workgroup's own answer in operand kTable, since Apple has no 64-bit atomics.
#include "backend/vulkan/kernels/common/prelude.glsl"
const bool kChecks = false;
#include "backend/vulkan/kernels/index/list.glsl"

shared uint halves[2];
uint64_t largest = 0;

void take(int64_t index, uvec4 weight) {
  largest = kIndexType == kInt64 ? max(largest, uint64_t(index))
                                 : uint64_t(max(uint(largest), uint(index)));
}

void main() {
  if (gl_LocalInvocationIndex < 2) halves[gl_LocalInvocationIndex] = 0;
  if (!kOnlyIfBad || Record(uint64_t(args.table.record)).bad.state != kRecordEmpty) take_list();
  const uvec2 own = pack_of(kIndexType == kInt64 ? int64_t(largest) : int64_t(int(largest))).xy;
  barrier();
  const uint high = subgroupMax(own.y);
  if (subgroupElect()) atomicMax(halves[1], high);
  barrier();
  const uint low = subgroupMax(own.y == halves[1] ? own.x : 0);
  if (subgroupElect()) atomicMax(halves[0], low);
  barrier();
  if (gl_LocalInvocationIndex != 0) return;
  store(walk.first[kTable] + 8 * int64_t(workgroup()), 8, uvec4(halves[0], halves[1], 0, 0));
}
