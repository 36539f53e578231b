// The elements in a pack of a factor, and the words of shared memory that hold a factor.
#ifdef STREW_FRAGMENTS
const uint kPack = 8;
// Each row of words has one more, which spreads a fragment over the banks.
#define SLOT_WORDS(lines, deep) ((lines) * kTileDepth / 8 + ((deep) ? (lines) : kTileDepth))
#else
const uint kPack = 4;
#define SLOT_WORDS(lines, deep) ((lines) * kTileDepth / 4)
#endif
