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
  const i64vec4 at = locate(step, kRank);
  const uint k = digit(kTermOperands, t);
  return (k == 1 ? at.y : (k == 2 ? at.z : at.w)) + int64_t(args.terms[t].low);
}

// A pack past the end loads the thread's first again, so that no branch holds up a load.
uint step_to_load(uint u) { return first_step(u) < walk.count ? first_step(u) : first_step(0); }

void load_term(uint t) {
  const uint size = size_of(t);
  const bool is_crossed = t < kCastTerms && source_of(t) == kFromCrossedWords;
  UNROLLED for (uint u = 0; u < kUnroll; ++u) packs[t][u] = uvec4(0);
  if (source_of(t) == kFromWord || source_of(t) == kFromElement) {
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      packs[t][u] =
          load(place_of(t, step_to_load(u)), source_of(t) == kFromWord ? size * kCount : size);
    }
  } else if (is_crossed) {
    UNROLLED for (uint e = 0; e < kCount; ++e) {
      const uvec4 word = load(place_of(t, first_step(0) + e), size * kUnroll);
      UNROLLED for (uint u = 0; u < kUnroll; ++u)
          insert(packs[t][u], size, e, element(word, size, u));
    }
  } else if (source_of(t) >= kFromEach) {
    UNROLLED for (uint n = 0; n < kUnroll * kCount; ++n) {
      const uint step = min(step_to_load(n / kCount) + n % kCount, walk.count - 1);
      insert(packs[t][n / kCount], size, n % kCount, load(place_of(t, step), size));
    }
  }
}

uvec4 term_at(uint t, uint first, uint e) {
  if (source_of(t) == kFromNumber) return pack_of(args.terms[t]);
  if (t >= kCastTerms || source_of(t) != kFromCounter) return wide_term(t, e);
  const int64_t count = place_of(t, first + e);
  return is_integral(kWide) ? pack_of(count) : pack_of(Pair(Number(count), 0));
}

void main() {
  if (first_step(0) >= walk.count) return;
  EACH_TERM(load_term);
  ROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uint first = first_step(u);
    if (first >= walk.count) break;
    const uint size = SIZE_OF(kOutType);
    uvec4 results = uvec4(0);
    UNROLLED for (uint e = 0; e < kCount; ++e) {
#define TAKE(t) terms[t] = term_at(t, first, e)
      EACH_TERM(TAKE);
      insert(results, size, e, convert(kOutType, kType, result_of_terms()));
    }
    store_part(locate(first, kRank)[kOut], size, kCount, results, Part(0, int(walk.count - first)));
    EACH_TERM(advance);
  }
}
