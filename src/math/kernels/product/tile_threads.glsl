// A `Total` is four columns of one row. A slot has a row of float32 for each step of the depth.
#define Total vec4
Total totals[kSets][kHeldRows][kHeldColumns];

#define EACH_INDEX(i, count, action) \
  UNROLLED for (uint i = 0; i < count; ++i) { action; }

// In fours. Each 32 threads read four words of the left factor and eight of the right one.
uint own_row() { return thread() / 8 % 4 + thread() / 32 / (kWorkersAcross / 8) * 4; }
uint own_column() { return thread() % 8 + thread() / 32 % (kWorkersAcross / 8) * 8; }

uint row_of(uint i) { return (own_row() + i / 4 * kWorkersDown) * 4 + i % 4; }
uint column_of(uint j) { return (own_column() + j * kWorkersAcross) * 4; }

// A deep factor is turned as it is stored. This spreads those stores over the banks.
uint swizzled(uint word, bool deep, uint step) {
  return deep ? word ^ (step / 4 * 32 / kTileDepth) : word;
}

void stage_floats(uint slot, uint lines, bool deep, uvec2 at, vec4 x) {
  const uint word = slot + at.y * (lines / 4) + swizzled(at.x / 4, deep, at.y);
  if (!deep) stash[word] = floatBitsToUint(x);
  UNROLLED for (uint e = 0; e < (deep ? 4 : 0); ++e) stash[word + e * (lines / 4)][at.x % 4] =
      bits_of(x[e]);
}

void stage(uint slot, uint lines, bool deep, uvec2 at, uvec4 pack) {
  stage_floats(slot, lines, deep, at, floats_of(kType, pack));
}

void multiply_add(uint set, uint left, bool left_deep, uint right, bool right_deep) {
  UNROLLED for (uint k = 0; k < kTileDepth; ++k) {
    const uint lefts = left + swizzled(own_row(), left_deep, k) + k * (kTileRows / 4);
    const uint rights = right + swizzled(own_column(), right_deep, k) + k * (kTileColumns / 4);
    vec4 b[kHeldColumns];
    UNROLLED for (uint j = 0; j < kHeldColumns; ++j) b[j] =
        uintBitsToFloat(stash[rights + j * kWorkersAcross]);
    UNROLLED for (uint i = 0; i < kHeldRows; i += 4) {
      const vec4 a = uintBitsToFloat(stash[lefts + i / 4 * kWorkersDown]);
      UNROLLED for (uint j = 0; j < kHeldColumns; ++j) {
        totals[set][i][j] = fma(a.xxxx, b[j], totals[set][i][j]);
        totals[set][i + 1][j] = fma(a.yyyy, b[j], totals[set][i + 1][j]);
        totals[set][i + 2][j] = fma(a.zzzz, b[j], totals[set][i + 2][j]);
        totals[set][i + 3][j] = fma(a.wwww, b[j], totals[set][i + 3][j]);
      }
    }
  }
}
