// A `Total` is a fragment. A slot holds packs as memory does.
Total totals[kSets][kMostFragments][kMostFragments];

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

#define LOAD_FACTOR(fragment, slot, lines, deep, at, by_rows) \
  LOAD_FRAGMENT(fragment, word_of(slot, lines, deep, at), pitch_of(lines, deep), by_rows)

void multiply_add(uint set, uint left, bool left_deep, uint right, bool right_deep) {
  UNROLLED for (uint k = 0; k < kTileDepth; k += kUnitDepth) {
    LeftFragment a;
    RightFragment b[kMostFragments];
    EACH_INDEX(
        j, kHeldColumns,
        LOAD_FACTOR(b[j], right, kTileColumns, right_deep, uvec2(column_of(j), k), !right_deep));
    EACH_INDEX(
        i, kHeldRows, LOAD_FACTOR(a, left, kTileRows, left_deep, uvec2(row_of(i), k), left_deep);
        EACH_INDEX(j, kHeldColumns, totals[set][i][j] = coopMatMulAdd(a, b[j], totals[set][i][j])));
  }
}
