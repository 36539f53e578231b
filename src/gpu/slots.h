// Cutting a walk into the aligned packs and the tiles that a GPU's threads take.
#pragma once

#include "plan/copy.h"

namespace strew::gpu {

/// The bytes that memory moves as one. To write a part of them, it must first read the rest.
inline constexpr int kSectorBytes = 32;

/// Whether operand `k` starts on a boundary between packs of `count`, at every step of `walk` from
/// axis `first` on.
bool stays_aligned(const Walk& walk, int k, int count, int first = 0);

/// The elements in a slot: an aligned pack of operand `kDst`, which may hang over the ends of its
/// row. It is `widest` where rows are dense and long.
int slot_length(const Walk& walk, int widest);

/// The walk over slots of `count`, with the counter `kColumn`. The rows must be dense.
Walk slots_of(const Walk& walk, int count);

/// Whether a tile could do no better: the rows are long, or the destination has nothing longer.
bool has_good_rows(const CopyPlan& plan);

/// Makes `axis` step from tile to tile, `span` at a time, as cut number `cut`.
void cut_into_tiles(Axis& axis, int64_t span, int cut);

}  // namespace strew::gpu
