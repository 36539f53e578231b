#version 460
// norm_rows: layer norm or RMS norm of dense rows, with a team to a row.
//
// Result:    the variance is taken about the mean, so a small one survives a large mean.
#include "backend/vulkan/kernels/common/prelude.glsl"

const uint kFold = kTotal;
#include "math/kernels/norm/rows.glsl"

uvec4 packs[kHeld];

// Of the row's distances from `centre`, or of their squares.
Number average(int64_t row, Number centre, bool squares) {
  Number total = 0;
  ROLLED for (uint chunk = 0; chunk < chunks(); ++chunk) {
    if (kChunked) load_chunk(row, chunk, packs);
    UNROLLED for (uint h = 0; h < kHeld; ++h) {
      Number own = 0;
      UNROLLED for (uint e = 0; e < kCount; ++e) {
        const Number gap = number_in(packs[h], e) - centre;
        own += squares ? gap * gap : gap;
      }
      total += has_pack(chunk, h) ? own : 0;
    }
  }
  return quotient_of(real_of(team_total(State(pack_of(total), 0), true).value),
                     Number(args.columns));
}

void main() {
  const uint row = min(team_of(workgroup()), args.rows - 1);
  const int64_t x = row_of(args.x, row);
  if (!kChunked) load_chunk(x, 0, packs);
  const Number mean = kCentres ? average(x, 0, false) : 0;
  const Number scale = inverse_root(average(x, mean, true) + as_number(args.epsilon));
  if (team_of(workgroup()) != row) return;
  if (member() == 0) {
    store_number(args.mean, kSavedType, row, mean);
    store_number(args.scale, kSavedType, row, scale);
  }

  ROLLED for (uint chunk = 0; chunk < chunks(); ++chunk) {
    if (kChunked) load_chunk(x, chunk, packs);
    UNROLLED for (uint h = 0; h < kHeld; ++h) {
      Number weights[kCount];
      Number biases[kCount];
      load_affine(kHasWeight, args.weight, chunk, h, 1, weights);
      load_affine(kHasBias, args.bias, chunk, h, -0.0, biases);
      uvec4 results = uvec4(0);
      UNROLLED for (uint e = 0; e < kCount; ++e) {
        const Number y = (number_in(packs[h], e) - mean) * scale * weights[e] + biases[e];
        insert(results, kSize, e, rounded_to(kType, y));
      }
      if (!has_pack(chunk, h)) continue;
      store(row_of(args.result, row) + column_of(chunk, h) * kSize, kSize * kCount, results);
    }
  }
}
