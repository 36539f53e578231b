// A team holds a chunk of a dense row in registers. If that is not the whole row, it reads the row
// again for each pass.
#include "math/kernels/norm/lists.glsl"
#include "math/kernels/reduce/teamwork.glsl"

const uint kSize = SIZE_OF(kType);

uint chunks() { return kChunked ? args.chunks : 1; }

/// Of the first element of the thread's pack `h`. It may lie past the row.
uint column_of(uint chunk, uint h) { return ((chunk * kHeld + h) * members() + member()) * kCount; }
bool has_pack(uint chunk, uint h) { return column_of(chunk, h) < args.columns; }

int64_t row_of(int64_t matrix, uint row) { return matrix + int64_t(row) * args.columns * kSize; }

void load_chunk(int64_t row, uint chunk, out uvec4 packs[kHeld]) {
  UNROLLED for (uint h = 0; h < kHeld; ++h) {
    packs[h] = load(row + (has_pack(chunk, h) ? column_of(chunk, h) * kSize : 0), kSize * kCount);
  }
}

Number number_in(uvec4 pack, uint e) { return number_of(kType, element(pack, kSize, e)); }

/// A pack's worth of the weight or the bias, whose elements may be twice as wide.
void load_affine(int64_t list, uint column, Number otherwise, out Number values[kCount]) {
  const uint size = SIZE_OF(kAffineType);
  const uint in_word = min(kCount, 16 / size);
  UNROLLED for (uint e = 0; e < kCount; ++e) values[e] = otherwise;
  if (list == 0) return;
  UNROLLED for (uint first = 0; first < kCount; first += in_word) {
    const uvec4 word = load(list + (column + first) * size, size * in_word);
    UNROLLED for (uint e = 0; e < in_word; ++e) {
      values[first + e] = number_of(kAffineType, element(word, size, e));
    }
  }
}
