/// A block of a call's stream of words: Philox4x32-10 (Salmon et al., 2011) of the seed, with the
/// call and the block's number as its counter.
uvec4 philox(uint64_t block) {
  uvec4 counter = uvec4(unpackUint2x32(block), unpackUint2x32(args.call));
  uvec2 key = unpackUint2x32(args.seed);
  UNROLLED for (uint turn = 0; turn < 10; ++turn) {
    uvec2 high;
    uvec2 low;
    umulExtended(uvec2(0xcd9e8d57u, 0xd2511f53u), counter.zx, high, low);
    counter = uvec4(high.x ^ counter.y ^ key.x, low.x, high.y ^ counter.w ^ key.y, low.y);
    key += uvec2(0x9e3779b9u, 0xbb67ae85u);
  }
  return counter;
}
