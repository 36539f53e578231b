// A workgroup multiplies kTileRows x kTileDepth by kTileDepth x kTileColumns in shared memory.
//
// Work:      its workers are threads or, with cooperative matrices, subgroups. Each holds
//            kHeldRows x kHeldColumns `Total`s of each of kSets tiles of results. A factor's lines
//            are the left one's rows and the right one's columns. It comes in packs that lie along
//            its lines or, if it is `deep`, along the depth.
// Shared:    `stash` has kStashWords, which the kernel divides into slots for factors.
#include "math/kernels/product/floats.glsl"

#ifdef STREW_FRAGMENTS
#include "math/kernels/product/fragments.glsl"
#else
const uint kUnitRows = 1;
const uint kUnitColumns = 4;
#endif
const uint kWorkersDown = kTileRows / (kHeldRows * kUnitRows);
const uint kWorkersAcross = kTileColumns / (kHeldColumns * kUnitColumns);

shared uvec4 stash[kStashWords];

#ifdef STREW_FRAGMENTS
#include "math/kernels/product/tile_fragments.glsl"
#else
#include "math/kernels/product/tile_threads.glsl"
#endif

#define EACH_TOTAL(action) EACH_INDEX(i, kHeldRows, EACH_INDEX(j, kHeldColumns, action))

void clear(uint set) {
  Total zero = Total(0);
  EACH_TOTAL(totals[set][i][j] = zero);
}

/// The packs of a factor that each thread brings.
#define LOADS(lines) (((lines) * kTileDepth / kPack + kWorkgroupSize - 1) / kWorkgroupSize)

/// The line and the step of the thread's pack `p`.
uvec2 own_pack(uint lines, bool deep, uint p) {
  const uint across = (deep ? kTileDepth : lines) / kPack;
  const uvec2 at =
      uvec2(thread() % across * kPack, thread() / across + p * (kWorkgroupSize / across));
  return deep ? at.yx : at;
}

/// Whether the thread has any. A small tile has too few to go round.
bool brings_packs(uint lines) {
  return lines * kTileDepth / kPack >= kWorkgroupSize || thread() < lines * kTileDepth / kPack;
}
