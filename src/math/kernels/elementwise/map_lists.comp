#version 460
// map_lists: any elementwise operator, on many dense runs of one dtype.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "math/kernels/elementwise/operator.glsl"
#include "math/kernels/elementwise/runs.glsl"

void main() {
  find_run();
  uvec4 packs[kTermSlots][kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    UNROLLED for (uint t = 0; t < kTerms; ++t) {
      const uint source = source_of(t);
      if (source == kFromWord) packs[t][u] = load_pack(1 + t, u);
      if (source == kFromElement) packs[t][u] = load(int64_t(args.terms[t].low), size_of(t));
      if (source == kFromNumber) packs[t][u] = pack_of(args.terms[t]);
      if (source == kFromRunsNumber) packs[t][u] = pack_of(args.table.runs[run].number);
    }
  }
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    uvec4 results = uvec4(0);
    UNROLLED for (uint e = 0; e < kCount; ++e) {
      uvec4 terms[kTermSlots];
      UNROLLED for (uint t = 0; t < kTerms; ++t) {
        terms[t] = source_of(t) < kFromWord ? packs[t][u] : wide_term(t, packs[t][u], e);
      }
      insert(results, kOutSize, e, result_of(terms));
    }
    store_pack(0, u, results);
  }
}
