#version 460
// mask_compact: pairs the true elements of a mask with those of a list, in order.
//
// Work:      a workgroup to a stretch. It adds up the earlier stretches' counts, and votes give
//            each true element its place after those.
// Requires:  the counts of mask_count.
// Result:    an element past the list's end is skipped, and the first is a bad index.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/bad_index.glsl"
#include "backend/vulkan/kernels/index/stretch.glsl"

const uint kSize = SIZE_OF(kType);

void main() {
  uint own = 0;
  ROLLED for (uint first = 0; first < workgroup(); first += kWorkgroupSize) {
    const uint s = first + thread();
    if (s < workgroup()) own += load(args.stretches.counts + 8 * s, 4).x;
  }
  uint earlier;
  sum_before(own, earlier);

  const uint end = stretch_end(args.stretches);
  ROLLED for (uint first = stretch_begin(args.stretches); first < end; first += kRound) {
    bool truths[kUnroll];
    int64_t elements[kUnroll];
    UNROLLED for (uint u = 0; u < kUnroll; ++u) truths[u] = is_true(first, u, end, elements[u]);

    uint ranks[kUnroll];
    uint found = 0;
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      const uvec4 votes = subgroupBallot(truths[u]);
      ranks[u] = found + subgroupBallotBitCount(votes & gl_SubgroupLtMask);
      found += subgroupBallotBitCount(votes);
    }
    // Only a subgroup's last thread adds anything, so all of them get the earlier subgroups' sum.
    uint total;
    const uint before = sum_before(gl_SubgroupInvocationID == kSubgroup - 1 ? found : 0, total);

    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      const int64_t place = int64_t(earlier + before + ranks[u]);
      if (!truths[u] || place >= args.along.bound) continue;
      const int64_t item = args.list + place * (args.along.stride * int(kSize));
      if (kScatters) {
        store(elements[u], kSize, load(item, kSize));
      } else {
        store(item, kSize, kListsOffsets ? pack_of(elements[u]) : load(elements[u], kSize));
      }
    }
    earlier += total;
  }
  if (thread() == 0 && int64_t(earlier) > args.along.bound) {
    report(args.along, args.along.bound, args.along.bound);
  }
}
