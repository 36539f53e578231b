#version 460
// map_lists: any elementwise operator, on many dense runs of one dtype.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "math/kernels/elementwise/operator.glsl"
#include "math/kernels/elementwise/runs.glsl"

void load_term(uint t) {
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (source_of(t) == kFromWord) packs[t][u] = load_pack(1 + t, u);
    if (source_of(t) == kFromElement) packs[t][u] = load(int64_t(args.terms[t].low), size_of(t));
  }
}

uvec4 term_at(uint t, uint e) {
  if (source_of(t) == kFromNumber) return pack_of(args.terms[t]);
  return source_of(t) == kFromRunsNumber ? pack_of(args.table.runs[run].number) : wide_term(t, e);
}

void main() {
  find_run();
  EACH_TERM(load_term);
  ROLLED for (uint u = 0; u < kUnroll && part_of_run(u).end > 0; ++u) {
    uvec4 results = uvec4(0);
    UNROLLED for (uint e = 0; e < kCount; ++e) {
#define TAKE(t) terms[t] = term_at(t, e)
      EACH_TERM(TAKE);
      insert(results, SIZE_OF(kType), e, result_of_terms());
    }
    store_pack(0, u, results);
    EACH_TERM(advance);
  }
}
