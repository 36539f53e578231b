#version 460
// norm_rows_backward: all three gradients of norm_rows, in one pass over memory.
//
// Work:      a team takes many rows in turn. Each member keeps to its columns, and so sums their
//            share of the weight's and the bias's gradients as it goes.
#include "backend/vulkan/kernels/common/prelude.glsl"

const uint kFold = kGradientSums;
#include "math/kernels/norm/rows.glsl"

// What a thread holds of its row, and of the next: the input, the gradient, the mean and the scale.
uvec4 xs[2][kHeld];
uvec4 grads[2][kHeld];
Pair normals[2];
Number weights[kHeld][kCount];
// For the weight and the bias.
Pair sums[kHeld][kCount];

void load_held(uint row, uint chunk, uint ahead) {
  load_chunk(row_of(args.x, row), chunk, xs[ahead]);
  load_chunk(row_of(args.grad, row), chunk, grads[ahead]);
  normals[ahead] = Pair(kCentres ? load_number(args.mean, kSavedType, row) : 0,
                        load_number(args.scale, kSavedType, row));
}

void take_next() {
  UNROLLED for (uint h = 0; h < kHeld; ++h) {
    xs[0][h] = xs[1][h];
    grads[0][h] = grads[1][h];
  }
  normals[0] = normals[1];
}

void load_weights(uint chunk) {
  UNROLLED for (uint h = 0; h < kHeld; ++h)
      load_affine(kHasWeight, args.weight, chunk, h, 1, weights[h]);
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

// The sums of the weighted gradient times the normalised input, and of the former.
Pair chunk_totals(uint chunk) {
  Pair total = Pair(0);
  UNROLLED for (uint h = 0; h < kHeld; ++h) {
    Pair own = Pair(0);
    UNROLLED for (uint e = 0; e < kCount; ++e) {
      const Number weighted = number_in(grads[0][h], e) * weights[h][e];
      own += Pair(weighted * (number_in(xs[0][h], e) - normals[0].x), weighted);
    }
    total += has_pack(chunk, h) ? own : Pair(0);
  }
  return Pair(total.x * normals[0].y, kCentres ? total.y : 0);
}

void finish_chunk(uint row, uint chunk, Pair average) {
  UNROLLED for (uint h = 0; h < kHeld; ++h) {
    uvec4 results = uvec4(0);
    UNROLLED for (uint e = 0; e < kCount; ++e) {
      const Number grad = number_in(grads[0][h], e);
      const Number normal = (number_in(xs[0][h], e) - normals[0].x) * normals[0].y;
      sums[h][e] += Pair(grad * normal, kCentres ? grad : 0);
      const Number result = (grad * weights[h][e] - average.y - normal * average.x) * normals[0].y;
      insert(results, kSize, e, rounded_to(kType, result));
    }
    if (args.result == 0 || !has_pack(chunk, h)) continue;
    store(row_of(args.result, row) + column_of(chunk, h) * kSize, kSize * kCount, results);
  }
}

void main() {
  const uint team = team_of(workgroup());
  const uint last = args.rows - 1;
  clear_sums();
  if (!kChunked) {
    load_held(min(team, last), 0, 1);
    load_weights(0);
  }
  ROLLED for (uint turn = 0; turn < args.turns; ++turn) {
    const uint row = turn * args.teams + team;
    if (!kChunked) take_next();
    // The next row is on its way while the team waits for this one's totals.
    if (!kChunked && turn + 1 < args.turns) load_held(min(row + args.teams, last), 0, 1);
    Pair total = Pair(0);
    ROLLED for (uint chunk = 0; chunk < chunks(); ++chunk) {
      if (kChunked) load_held(min(row, last), chunk, 0);
      if (kChunked) load_weights(chunk);
      total += chunk_totals(chunk);
    }
    total = pair_of(team_total(State(pack_of(total), 0), true).value);
    if (team >= args.teams || row > last) continue;
    ROLLED for (uint chunk = 0; chunk < chunks(); ++chunk) {
      if (kChunked) load_held(row, chunk, 0);
      if (kChunked) load_weights(chunk);
      finish_chunk(row, chunk, total * quotient_of(1, Number(args.columns)));
      if (kChunked) flush_sums(team, chunk, turn > 0);
      if (kChunked) clear_sums();
    }
  }
  if (!kChunked && team < args.teams) flush_sums(team, 0, false);
}
