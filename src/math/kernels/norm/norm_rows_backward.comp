#version 460
// norm_rows_backward: all three gradients of norm_rows, in one pass over memory.
//
// Work:      a team takes many rows in turn. Each member keeps to its columns, and so sums their
//            share of the weight's and the bias's gradients as it goes.
#include "backend/vulkan/kernels/common/prelude.glsl"

const uint kFold = kGradientSums;
#include "math/kernels/norm/rows.glsl"

uvec4 xs[kHeld];
uvec4 grads[kHeld];
// For the weight and the bias.
Pair sums[kHeld][kCount];

void load_both(uint row, uint chunk) {
  load_chunk(row_of(args.x, row), chunk, xs);
  load_chunk(row_of(args.grad, row), chunk, grads);
}

void clear_sums() {
  UNROLLED for (uint n = 0; n < kHeld * kCount; ++n) sums[n / kCount][n % kCount] = Pair(0);
}

// A team owns its sums in memory, and so may add to them.
void flush_sums(uint team, uint chunk, bool adds) {
  if (args.sums == 0) return;
  const int64_t own = args.sums + int64_t(team) * args.columns * 2 * kNumberSize;
  UNROLLED for (uint h = 0; h < kHeld; ++h) {
    if (!has_pack(chunk, h)) continue;
    UNROLLED for (uint e = 0; e < kCount; ++e) {
      const int64_t at = own + int64_t(column_of(chunk, h) + e) * 2 * kNumberSize;
      if (adds) sums[h][e] += pair_of(load(at, 2 * kNumberSize));
      store(at, 2 * kNumberSize, pack_of(sums[h][e]));
    }
  }
}

// The means over the row of the weighted gradient times the normalised input, and of the former.
Pair averages(uint row, Number mean, Number scale) {
  Pair total = Pair(0);
  ROLLED for (uint chunk = 0; chunk < chunks(); ++chunk) {
    load_both(row, chunk);
    UNROLLED for (uint h = 0; h < kHeld; ++h) {
      if (!has_pack(chunk, h)) continue;
      Number weights[kCount];
      load_affine(args.weight, column_of(chunk, h), 1, weights);
      UNROLLED for (uint e = 0; e < kCount; ++e) {
        const Number weighted = number_in(grads[h], e) * weights[e];
        total += Pair(weighted * (number_in(xs[h], e) - mean), weighted);
      }
    }
  }
  total = pair_of(team_total(State(pack_of(total), 0)).value);
  return total * Pair(scale, kCentres ? 1 : 0) * quotient_of(1, Number(args.columns));
}

void finish_chunk(uint row, uint chunk, Number mean, Number scale, Pair average) {
  UNROLLED for (uint h = 0; h < kHeld; ++h) {
    if (!has_pack(chunk, h)) continue;
    Number weights[kCount];
    load_affine(args.weight, column_of(chunk, h), 1, weights);
    uvec4 results = uvec4(0);
    UNROLLED for (uint e = 0; e < kCount; ++e) {
      const Number grad = number_in(grads[h], e);
      const Number normal = (number_in(xs[h], e) - mean) * scale;
      sums[h][e] += Pair(grad * normal, kCentres ? grad : 0);
      insert(results, kSize, e,
             rounded_to(kType, (grad * weights[e] - average.y - normal * average.x) * scale));
    }
    if (args.result == 0) continue;
    store(row_of(args.result, row) + column_of(chunk, h) * kSize, kSize * kCount, results);
  }
}

void main() {
  const uint team = team_of(workgroup());
  clear_sums();
  ROLLED for (uint turn = 0; turn < args.turns; ++turn) {
    const uint row = min(turn * args.teams + team, args.rows - 1);
    const Number mean = kCentres ? load_number(args.mean, kSavedType, row) : 0;
    const Number scale = load_number(args.scale, kSavedType, row);
    const Pair average = averages(row, mean, scale);
    if (team >= args.teams || turn * args.teams + team != row) continue;
    ROLLED for (uint chunk = 0; chunk < chunks(); ++chunk) {
      if (kChunked) load_both(row, chunk);
      finish_chunk(row, chunk, mean, scale, average);
      if (!kChunked) continue;
      flush_sums(team, chunk, turn > 0);
      clear_sums();
    }
  }
  if (!kChunked && team < args.teams) flush_sums(team, 0, false);
}
