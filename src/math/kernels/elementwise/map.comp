#version 460
// map: any elementwise operator, on any layouts.
//
// Work:      a thread loads the terms of several packs, and then computes and stores them. A pack
//            is kCount neighbouring steps of the walk, and one aligned word of the result.
//            If a term runs along the walk's second axis, a workgroup takes a tile instead. A
//            thread's packs then lie side by side along that axis, so that it uses whole words.
// Compiled:  per operator, dtypes and the terms' sources.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"
#include "math/kernels/elementwise/operator.glsl"

/// The first step of the thread's pack `u`, which may lie past the walk.
uint first_step(uint u) {
  if (!kTiled) return own_step(u, kUnroll) * kCount;
  const uint down = workgroup() / args.tiles_across;
  const uint across = workgroup() - down * args.tiles_across;
  const uint column = (across * kTilePacks + gl_LocalInvocationIndex % kTilePacks) * kCount;
  const uint row = (down * kWorkgroupSize + gl_LocalInvocationIndex) / kTilePacks * kUnroll + u;
  return column < args.width && row < args.height ? row * args.width + column : walk.count;
}

int64_t place_of(uint t, uint step) {
  return locate(step)[digit(kTermOperands, t)] + int64_t(args.terms[t].low);
}

uvec4 packs[kTermSlots][kUnroll];

void load_term(uint t, uint u, uint first) {
  const uint source = source_of(t);
  const uint size = size_of(t);
  if (source == kFromWord || source == kFromElement) {
    packs[t][u] = load(place_of(t, first), source == kFromWord ? size * kCount : size);
  } else if (source == kFromEach || (source == kFromCrossedWords && u == 0)) {
    const uint rows = source == kFromEach ? 1 : kUnroll;
    UNROLLED for (uint e = 0; e < kCount; ++e) {
      const uvec4 word = load(place_of(t, min(first + e, walk.count - 1)), size * rows);
      UNROLLED for (uint r = 0; r < rows; ++r) {
        insert(packs[t][u + r], size, e, element(word, size, r));
      }
    }
  }
}

uvec4 term_at(uint t, uint u, uint first, uint e) {
  if (source_of(t) == kFromNumber) return pack_of(args.terms[t]);
  if (source_of(t) != kFromCounter) return wide_term(t, packs[t][u], e);
  return convert(kWide, kInt64, pack_of(place_of(t, first + e)));
}

void main() {
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    UNROLLED for (uint t = 0; t < kTerms; ++t) packs[t][u] = uvec4(0);
  }
  if (first_step(0) >= walk.count) return;
  // A pack past the end loads the thread's first again, so that no branch holds up a load.
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uint first = first_step(u) < walk.count ? first_step(u) : first_step(0);
    UNROLLED for (uint t = 0; t < kTerms; ++t) load_term(t, u, first);
  }
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uint first = first_step(u);
    uvec4 results = uvec4(0);
    UNROLLED for (uint e = 0; e < kCount; ++e) {
      uvec4 terms[kTermSlots];
      UNROLLED for (uint t = 0; t < kTerms; ++t) terms[t] = term_at(t, u, first, e);
      insert(results, kOutSize, e, result_of(terms));
    }
    if (first < walk.count) {
      store_part(locate(first)[kOut], kOutSize, kCount, results, Part(0, int(walk.count - first)));
    }
  }
}
