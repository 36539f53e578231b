#version 460
// softmax_pieces: one level of the first half of a softmax of groups, which summarises each.
//
// Work:      `fold_pieces`, with kLines lines to a thread.
// Requires:  packs above 1 are aligned. Fewer than 2^32 threads.
// Result:    fixed by the members alone. The summary of an empty group is not written.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/bad_index.glsl"

#include "backend/vulkan/kernels/softmax/summary.glsl"

const uint kSize = SIZE_OF(kType);
const bool kLastOnly = false;
const uint kTermCells = kUnroll * kLines;

i64vec4 lane;
uint entries;

// Term u is a pack of each input, or else a piece's summaries from u * kLines on.
uvec4 inputs[kUnroll];
uvec4 saveds[kUnroll];
Summary pieces[kTermCells];

Number number_at(uvec4 pack, uint i) { return number_of(kType, element(pack, kSize, i)); }

int64_t place_of(uint row, uint step, uint l) {
  return (int64_t(row) * args.packs + step) * kLines + l;
}

void clear_totals() {
  UNROLLED for (uint l = 0; l < kLines; ++l) summaries[l] = kNothing;
  entries = 0;
}

int64_t row_at(uint position) { return int64_t(position); }

void load_term(uint u, uint number, uint position, int64_t row, uint step) {
  if (kFromPieces) {
    UNROLLED for (uint l = 0; l < kLines; ++l) {
      pieces[u * kLines + l] = load_summary(args.pieces.level.totals, place_of(number, step, l));
    }
    return;
  }
  const uint bytes = kLines * kSize;
  inputs[u] = load(lane[kInput] + row * args.input_pitch, bytes);
  saveds[u] = kBackward ? load(lane[kSaved] + row * args.saved_pitch, bytes) : uvec4(0);
}

bool counts_as_term(uint u) { return true; }

void add_term(uint u) {
  ++entries;
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    summaries[l] = kFromPieces
                       ? merged(summaries[l], pieces[u * kLines + l])
                       : extended(summaries[l], number_at(inputs[u], l), number_at(saveds[u], l));
  }
}

void store_piece(uint piece, uint step) {
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    store_summary(args.pieces.next.totals, place_of(piece, step, l), summaries[l]);
  }
}

void open_group(uint group) {}

void settle_group(uint group, uint step) {
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    store_summary(args.summaries, place_of(group, step, l), finished(summaries[l], args.safe));
  }
}

#include "backend/vulkan/kernels/groups/pieces.glsl"

void main() {
  const uint step = own_step(0, 1) % walk.count;
  lane = locate(step);
  fold_pieces(step, 0);
}
