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

/// The weight or the bias for the thread's pack `h`. Its elements may be twice as wide.
void load_affine(bool is_given, int64_t list, uint chunk, uint h, Number otherwise,
                 out Number values[kCount]) {
  const uint size = SIZE_OF(kAffineType);
  const uint in_word = min(kCount, 16 / size);
  const uint column = has_pack(chunk, h) ? column_of(chunk, h) : 0;
  uvec4 word;
  UNROLLED for (uint e = 0; e < kCount; ++e) {
    if (is_given && e % in_word == 0) word = load(list + (column + e) * size, size * in_word);
    values[e] = is_given ? number_of(kAffineType, element(word, size, e % in_word)) : otherwise;
  }
}
