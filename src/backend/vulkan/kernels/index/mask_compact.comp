#version 460
// mask_compact: pairs the true elements of a mask with those of a list, in order.
//
// Work:      a workgroup to a stretch. It adds up the earlier stretches' counts. In each round it
//            lists the true steps on chip, and then all its threads move their elements.
// Requires:  the counts of mask_count.
// Result:    an element past the list's end is skipped, and the first is a bad index.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/bad_index.glsl"
#include "backend/vulkan/kernels/index/stretch.glsl"

const uint kSize = SIZE_OF(kType);

shared uint found[kMaskRound];

/// Moves the elements of the first `count` steps that were found, which follow `earlier` others.
void move_found(uint count, uint earlier) {
  ROLLED for (uint first = 0; first < count; first += kWorkgroupSize * kUnroll) {
    int64_t targets[kUnroll];
    uvec4 words[kUnroll];
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      const uint i = min(first + u * kWorkgroupSize + thread(), count - 1);
      const int64_t element = locate(found[i])[kMasked];
      const int64_t item = args.list + int64_t(earlier + i) * (args.along.stride * int(kSize));
      targets[u] = kScatters ? element : item;
      words[u] = kListsOffsets ? pack_of(element) : load(kScatters ? item : element, kSize);
    }
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      if (first + u * kWorkgroupSize + thread() < count) store(targets[u], kSize, words[u]);
    }
  }
}

void main() {
  uint own = 0;
  ROLLED for (uint first = 0; first < workgroup(); first += kWorkgroupSize) {
    const uint s = first + thread();
    if (s < workgroup()) own += load(args.stretches.counts + 8 * s, 4).x;
  }
  uint earlier;
  sum_before(own, earlier);

  const uint end = stretch_end(args.stretches);
  const uint length = uint(min(args.along.bound, int64_t(walk.count)));
  uint truths = truths_from(args.stretches, stretch_begin(args.stretches));
  ROLLED for (uint first = stretch_begin(args.stretches); first < end; first += kMaskRound) {
    uint total;
    uint place = sum_before(bitCount(truths), total);
    UNROLLED for (uint i = 0; i < kTruthsEach; ++i) {
      if ((truths >> i & 1) != 0) found[place++] = first + thread() * kTruthsEach + i;
    }
    truths = truths_from(args.stretches, first + kMaskRound);
    barrier();
    move_found(min(total, length - min(earlier, length)), earlier);
    earlier += total;
  }
  if (thread() == 0 && int64_t(earlier) > args.along.bound) {
    report(args.along, args.along.bound, args.along.bound);
  }
}
