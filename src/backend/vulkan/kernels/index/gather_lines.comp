#version 460
// gather_lines: a gather along dense lines, each of which passes through shared memory.
//
// Work:      a workgroup takes one part of a lane's entries.
// Result:    zero for a bad index.
// Otherwise: gather_words.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/index/lines.glsl"

void main() {
  load_indices();
  uint values[kHeld];
  UNROLLED for (uint h = 0; h < kHeld; ++h) values[h] = 0;

  const uint bound = uint(args.table.bound);
  ROLLED for (uint start = 0; start < bound; start += kWindow) {
    UNROLLED for (uint w = 0; w < kWindow / kWorkgroupSize; ++w) {
      const uint i = w * kWorkgroupSize + gl_LocalInvocationIndex;
      window[i] = load(element_at(min(start + i, bound - 1)), kSize).x;
    }
    barrier();
    UNROLLED for (uint h = 0; h < kHeld; ++h) {
      if (indices[h] - start < kWindow) values[h] = window[indices[h] - start];
    }
    barrier();
  }

  UNROLLED for (uint h = 0; h < kHeld; ++h) {
    if (entry_of(h) < args.entries)
      store(address_of(kValues, entry_of(h)), kSize, pack_of(values[h]));
  }
  report_indices();
}
