#version 460
// scatter_lines: sets elements along dense lines, in shared memory, so that they leave in order.
//
// Work:      a workgroup takes all of a lane's entries.
// Result:    any of the duplicates. Elements that no entry named are not written.
// Otherwise: scatter_atomic.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/index/lines.glsl"

// A bit for each element of the window that has been set. There are no more words than threads.
const uint kMarkWords = kWindow / 32;
shared uint marks[kMarkWords];

void main() {
  load_indices();
  uint values[kHeld];
  UNROLLED for (uint h = 0; h < kHeld; ++h) {
    values[h] = load(address_of(kValues, min(entry_of(h), args.entries - 1)), kSize).x;
  }

  ROLLED for (uint start = 0; start < uint(args.table.bound); start += kWindow) {
    if (gl_LocalInvocationIndex < kMarkWords) marks[gl_LocalInvocationIndex] = 0;
    barrier();
    UNROLLED for (uint h = 0; h < kHeld; ++h) {
      const uint i = indices[h] - start;
      if (i >= kWindow) continue;
      window[i] = values[h];
      atomicOr(marks[i % kMarkWords], 1u << i / kMarkWords);
    }
    barrier();
    UNROLLED for (uint w = 0; w < kWindow / kWorkgroupSize; ++w) {
      const uint i = w * kWorkgroupSize + gl_LocalInvocationIndex;
      if ((marks[i % kMarkWords] >> i / kMarkWords & 1) != 0) {
        store(element_at(start + i), kSize, pack_of(window[i]));
      }
    }
    barrier();
  }
  report_indices();
}
