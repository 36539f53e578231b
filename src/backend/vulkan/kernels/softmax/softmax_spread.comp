#version 460
// softmax_spread: the second half of a softmax of groups, which maps each element with its summary.
//
// Work:      a step is one pack of one entry, in the order of memory.
// Requires:  packs above 1 are aligned. The output may be an input.
// Result:    an entry with no group is masked: 0, or -inf as a logarithm.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/element.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"

#include "backend/vulkan/kernels/softmax/summary.glsl"

const uint kSize = SIZE_OF(kType);

Number number_at(uvec4 pack, uint i) { return number_of(kType, element(pack, kSize, i)); }

void spread_to_pack(uint step) {
  if (step >= walk.count) return;
  const i64vec4 at = locate(step);
  const int label = int(load(args.labels + 4 * (at[kSerial] >> args.pack_bits), 4).x);
  const uvec4 inputs = load(at[kInput], kLines * kSize);
  const uvec4 saveds = kBackward ? load(at[kSaved], kLines * kSize) : uvec4(0);
  const int64_t first =
      int64_t(label) * args.packs + (uint(at[kSerial]) & (1u << args.pack_bits) - 1);

  uvec4 results = uvec4(0);
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    Number result = kLog && !kBackward ? -Number(as_float(kInfinity)) : Number(0);
    if (label >= 0) {
      result = result_of(number_at(inputs, l), number_at(saveds, l),
                         load_summary(args.summaries, first * kLines + l));
    }
    insert(results, kSize, l, rounded_to(kType, result));
  }
  store(at[kOut], kLines * kSize, results);
}

void main() { UNROLLED for (uint u = 0; u < kUnroll; ++u) spread_to_pack(own_step(u, kUnroll)); }
