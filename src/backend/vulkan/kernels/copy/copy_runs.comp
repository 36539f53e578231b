#version 460
// copy_runs: a concatenation of dense parts, each of which is one run of the destination.
//
// Work:      a thread makes aligned words of the destination. It finds a word's run by bisection,
//            loads aligned words from there and shifts them. Where runs meet it moves bytes.
// Otherwise: copy_parts, which takes fewer parts in a launch.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/pack.glsl"

int end_of(uint run) { return int(args.ends[run]); }

int64_t source(uint run, int byte) {
  return args.src[run] + (byte - (run == 0 ? 0 : end_of(run - 1)));
}

uint run_of(int byte) {
  uint run = 0;
  UNROLLED for (uint leap = 1 << findMSB(kMostRuns); leap > 0; leap /= 2) {
    if (run + leap < args.count && end_of(run + leap - 1) <= byte) run += leap;
  }
  return run;
}

int first_of(uint u) {
  return int(16 * ((workgroup() * kUnroll + u) * kWorkgroupSize + thread())) -
         misalignment(args.dst, 1, 16);
}

void main() {
  const int bytes = end_of(args.count - 1);
  uint runs[kUnroll];
  bool is_inside[kUnroll];
  uvec4 words[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const int first = first_of(u);
    runs[u] = u > 0 && first < end_of(runs[u - 1]) ? runs[u - 1] : run_of(first);
    is_inside[u] = first >= 0 && first + 16 <= end_of(runs[u]);
    if (is_inside[u]) words[u] = load_part(source(runs[u], first), 1, 16, kShifted, 1, kWhole);
  }
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const int first = first_of(u);
    if (is_inside[u]) store(args.dst + first, 16, words[u]);
    uint run = runs[u];
    ROLLED for (int byte = max(first, 0); !is_inside[u] && byte < min(first + 16, bytes); ++byte) {
      if (byte >= end_of(run)) ++run;
      store(args.dst + byte, 1, load(source(run, byte), 1));
    }
  }
}
