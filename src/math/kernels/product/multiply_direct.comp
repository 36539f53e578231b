#version 460
// multiply_direct: a product of any dtype, straight from memory, in one part of its depth. It suits
// thin ones, such as a matrix by a vector or a depthwise convolution, and it sums the parts.
//
// Work:      a team takes kHeld rows of one column, or of a pack of columns or of matrices. Its
//            members take the steps of the depth in turn.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/team.glsl"
#include "math/kernels/product/epilogue.glsl"

const uint kLeftCount = kAlong == kByColumn ? 1 : kCount;
const uint kColumnCount = kAlong == kByColumn ? kCount : 1;
const uint kDepthCount = kAlong == kByDepth ? kCount : 1;

shared uvec4 exchange[kExchanges ? kWorkgroupSize : 1];

i64vec4 matrices;
Place rows[kHeld];
Place column;
uvec4 totals[kHeld];
uvec4 lefts[kUnroll][kHeld];
uvec4 rights[kUnroll];

uvec4 fetch(uint factor, Place line, Place step, uint count, bool exists) {
  if (!all(bvec2(exists, is_stored(factor, line, step)))) return uvec4(0);
  return load(address_of(matrices, factor, line, step), count * kSize);
}

void fetch(uint u, uint k, uint end) {
  const Place step = place_of(kByDepth, k);
  rights[u] = fetch(kOfRight, column, step, kCount, k < end);
  UNROLLED for (uint i = 0; i < (kHasLeft ? kHeld : 0); ++i) lefts[u][i] =
      fetch(kOfLeft, rows[i], step, kLeftCount, k < end);
}

void accumulate(uint u) {
  UNROLLED for (uint i = 0; i < kHeld; ++i) {
    const uvec4 left = kHasLeft ? wide_pack(kType, lefts[u][i]) : uvec4(0);
    totals[i] = accumulated(kHasLeft, kLeftCount < kCount ? left.xxxx : left,
                            wide_pack(kType, rights[u]), totals[i]);
    if (kCount == 8) {
      totals[i] = accumulated(true, wide_pack(kType, lefts[u][i].zwxy),
                              wide_pack(kType, rights[u].zwxy), totals[i]);
    }
  }
}

uvec4 sum_of(uvec4 a, uvec4 b) { return accumulated(false, uvec4(0), a, b); }

/// For the first member. The whole workgroup calls it.
uvec4 team_total(uvec4 total) {
  if (kDepthCount > 1) {
    const vec4 x = uintBitsToFloat(total);
    total = pack_of(bits_of((x.x + x.y) + (x.z + x.w)));
  }
  const uint spacing = 1u << args.team.spacing_log2;
  const uint span = spacing * members();
  ROLLED for (uint apart = spacing; apart < min(span, kSubgroup); apart *= 2) {
    total = sum_of(total, subgroupShuffleXor(total, apart));
  }
  if (!kExchanges) return total;
  barrier();
  exchange[thread()] = total;
  barrier();
  const uint apart = max(spacing, kSubgroup);
  ROLLED for (uint other = apart; other < span; other += apart) {
    total = sum_of(total, exchange[(thread() + other) % kWorkgroupSize]);
  }
  return total;
}

void main() {
  const uint part = workgroup() % args.parts;
  const uint team = team_of(workgroup() / args.parts);
  const bool exists = team < args.matrices * args.down * args.across;
  const uint each = args.down * args.across;
  const uint block = kAlong == kByBatch ? team / args.matrices % each : team % each;
  matrices = locate((kAlong == kByBatch ? team : team / each) % args.matrices);
  matrices[kOfResult] += part * args.part_pitch;
  const uvec2 corner = uvec2(block / args.across * kHeld, block % args.across * kColumnCount);

  UNROLLED for (uint i = 0; i < kHeld; ++i) {
    rows[i] = line_of(kByRow, corner.x + i, 1);
    totals[i] = uvec4(0);
  }
  column = line_of(kByColumn, corner.y, 1);
  if (!kHasLeft) column.offsets += rows[0].offsets;

  const uint end = min((part + 1) * args.part_depth, args.by[kByDepth].count);
  const uint stride = members() * kDepthCount;
  ROLLED for (uint first = part * args.part_depth; first < end; first += kUnroll * stride) {
    const uint k = first + member() * kDepthCount;
    UNROLLED for (uint u = 0; u < kUnroll; ++u) fetch(u, k + u * stride, end);
    UNROLLED for (uint u = 0; u < kUnroll; ++u) accumulate(u);
  }

  // The rows take turns at the front, so that this loop need not be unrolled.
  ROLLED for (uint row = corner.x; row < corner.x + kHeld; ++row) {
    const uvec4 total = team_total(totals[0]);
    UNROLLED for (uint i = 1; i < kHeld; ++i) totals[i - 1] = totals[i];
    if (!exists || member() != 0 || row >= args.by[kByRow].count) continue;
    if (kAlong != kByBatch) {
      finish_columns(matrices, row, corner.y, kColumnCount, total);
      continue;
    }
    const ivec4 at = place_of(kByRow, row).offsets + place_of(kByColumn, corner.y).offsets;
    finish(matrices, at[kOfResult] + ivec4(0, 1, 2, 3) * args.result_step,
           at[kOfAddend] + ivec4(0, 1, 2, 3) * args.addend_step, kCount, kCount, total);
  }
}
