// A `Total` is a fragment. A slot holds packs as memory does.
const uint kUnitDepth = kUnit >> 16;

#define Total coopmat<float, gl_ScopeSubgroup, kUnitRows, kUnitColumns, gl_MatrixUseAccumulator>
#define LeftFragment \
  coopmat<STREW_FRAGMENTS, gl_ScopeSubgroup, kUnitRows, kUnitDepth, gl_MatrixUseA>
#define RightFragment \
  coopmat<STREW_FRAGMENTS, gl_ScopeSubgroup, kUnitDepth, kUnitColumns, gl_MatrixUseB>
Total totals[kSets][kMostFragments][kMostFragments];

// NVIDIA's driver keeps fragments in registers only if no loop picks them.
#define AT_INDEX(i, n, count, action) \
  if (n < count) {                    \
    const uint i = n;                 \
    action;                           \
  }
#define EACH_INDEX(i, count, action) \
  AT_INDEX(i, 0, count, action)      \
  AT_INDEX(i, 1, count, action) AT_INDEX(i, 2, count, action) AT_INDEX(i, 3, count, action)

uint row_of(uint i) { return (gl_SubgroupID / kWorkersAcross * kHeldRows + i) * kUnitRows; }
uint column_of(uint j) {
  return (gl_SubgroupID % kWorkersAcross * kHeldColumns + j) * kUnitColumns;
}

uint pitch_of(uint lines, bool deep) { return (deep ? kTileDepth : lines) / kPack + 1; }

uint word_of(uint slot, uint lines, bool deep, uvec2 at) {
  return slot + (deep ? at.x : at.y) * pitch_of(lines, deep) + (deep ? at.y : at.x) / kPack;
}

void stage(uint slot, uint lines, bool deep, uvec2 at, uvec4 pack) {
  stash[word_of(slot, lines, deep, at)] = pack;
}

// It is quicker for bfloat16, whose ties it rounds away from zero.
uvec2 narrow_factors(vec4 x) {
  if (kType != kBFloat16) return pack_floats(kType, x).xy;
  const vec4 powers = uintBitsToFloat(floatBitsToUint(x) & (kSign | kInfinity));
  const uvec4 bits = floatBitsToUint(fma(powers, vec4(1.0 / 256), x));
  return bits.xz >> 16 | bits.yw & 0xffff0000u;
}

void stage_eight(uint slot, uint lines, bool deep, uvec2 at, vec4 first, vec4 second) {
  stage(slot, lines, deep, at, uvec4(narrow_factors(first), narrow_factors(second)));
}

#define LOAD_FRAGMENT(fragment, slot, lines, deep, at, by_rows)                         \
  if (by_rows) {                                                                        \
    coopMatLoad(fragment, stash, word_of(slot, lines, deep, at), pitch_of(lines, deep), \
                gl_CooperativeMatrixLayoutRowMajor);                                    \
  } else {                                                                              \
    coopMatLoad(fragment, stash, word_of(slot, lines, deep, at), pitch_of(lines, deep), \
                gl_CooperativeMatrixLayoutColumnMajor);                                 \
  }

void multiply_add(uint set, uint left, bool left_deep, uint right, bool right_deep) {
  UNROLLED for (uint k = 0; k < kTileDepth; k += kUnitDepth) {
    LeftFragment a;
    RightFragment b[kMostFragments];
    EACH_INDEX(
        j, kHeldColumns,
        LOAD_FRAGMENT(b[j], right, kTileColumns, right_deep, uvec2(column_of(j), k), !right_deep));
    EACH_INDEX(
        i, kHeldRows, LOAD_FRAGMENT(a, left, kTileRows, left_deep, uvec2(row_of(i), k), left_deep);
        EACH_INDEX(j, kHeldColumns, totals[set][i][j] = coopMatMulAdd(a, b[j], totals[set][i][j])));
  }
}

#define PUT_TOTAL(total, word, pitch) \
  coopMatStore(total, stash, word, pitch, gl_CooperativeMatrixLayoutRowMajor)
#define GET_TOTAL(total, word, pitch) \
  coopMatLoad(total, stash, word, pitch, gl_CooperativeMatrixLayoutRowMajor)
