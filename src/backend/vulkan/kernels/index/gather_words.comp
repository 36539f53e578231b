#version 460
// gather_words: any gather. Rows move in words of up to 16 bytes.
//
// Work:      a thread loads several indices, then their words, and then stores those.
// Result:    zero for a bad index.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/lenient.glsl"

const uint kSize = SIZE_OF(kType);

void main() {
  i64vec4 at[kUnroll];
  int64_t indices[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    at[u] = locate(min(own_step(u, kUnroll), walk.count - 1));
    indices[u] = wrapped(args, load_integer(at[u][kIndex], kIndexType));
  }

  uvec4 words[kUnroll];
  uint bad_step = kNoStep;
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    words[u] = uvec4(0);
    if (is_below(indices[u], args.bound)) {
      words[u] = load(at[u][kTable] + narrowed(indices[u] * (args.stride * int(kSize))), kSize);
    } else {
      bad_step = min(own_step(u, kUnroll), walk.count - 1);
    }
  }
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (own_step(u, kUnroll) < walk.count) store(at[u][kValues], kSize, words[u]);
  }
  if (kLenient) {
    bad_step = kNoStep;
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      if (is_bad(args, indices[u])) bad_step = min(own_step(u, kUnroll), walk.count - 1);
    }
  }
  report_step(args, kIndexType, bad_step);
}
