#pragma once

#include "backend/cuda/kernels/index/destination.cuh"
#include "backend/cuda/kernels/index/owned_entries.cuh"
#include "plan/members.h"

namespace strew::kernels {

/// The length of the piece that starts where `left` terms of a group remain.
inline int piece_length(int left) { return left < 2 * kPiece ? left : kPiece; }

// scatter_owned: a scatter of a short list, in one launch and with no scratch.
//
// Work:      a block owns the destinations that hash to its part, in one slab of a list's lanes. It
//            reads the whole index, sorts its own entries on chip, and reduces their pieces. The
//            totals of a long group's pieces stay on chip until they are reduced in turn.
// Requires:  shared memory for every entry, and for a slab of totals for each kPiece of them. At
//            most kOwnedEach entries a thread. Packs above 1 are aligned on both sides.
// Result:    in the documented order.
// Compiled:  per `TotalConstants` and class of walk.
// Otherwise: a sort and reduce_pieces, or scatter_atomic in stages.
template <typename Op, typename T, typename Value, typename Index, int kCount, typename Walk>
__global__ void __launch_bounds__(kMostThreads)
    scatter_owned(const __grid_constant__ ScatterOwnedArgs args,
                  const __grid_constant__ Walk lanes) {
  using Offset = typename Walk::Offset;
  using Target = Destination<Op, T, Value, kCount, Walk>;
  using Total = typename Target::Total;
  const EntryArgs& entries = args.entries;
  const auto thread = static_cast<int>(threadIdx.x);
  const auto threads = static_cast<int>(blockDim.x);
  auto* const counters = reinterpret_cast<u16*>(dynamic_shared_memory<u8>() + args.list_bytes);
  auto* const totals = reinterpret_cast<Total*>(counters + threads / kWarp * kRadix);
  __shared__ int pieces_found;
  if (thread == 0) pieces_found = 0;

  const auto first_lane = static_cast<Offset>(blockIdx.x / args.slabs * args.packs);
  OwnedEntries owned(dynamic_shared_memory<u32>(), entries.count, counters);
  owned.collect<Index>(entries, Line(lanes, first_lane, entries.stride));
  owned.sort(args.key_bits);

  u16* const starts = owned.spare();
  bool has_long_group = false;
  for (int i = thread; i < owned.count(); i += threads) {
    const bool is_cut = owned.together(i, i - kPiece) && owned.together(i, i + kPiece - 1) &&
                        owned.before(i) % kPiece == 0;
    if (is_cut || !owned.together(i, i - 1)) starts[atomicAdd(&pieces_found, 1)] = i;
    has_long_group |= is_cut;
  }
  has_long_group = __syncthreads_or(has_long_group ? 1 : 0) != 0;

  // Calls `visit(member, its piece's total, line)` for each piece's start and each pack of the
  // slab.
  const auto for_each_piece = [&](const auto& visit) {
    for (int item = thread; item < pieces_found << args.slab_log2; item += threads) {
      const int column = item & ((1 << args.slab_log2) - 1);
      const u32 pack = (blockIdx.x % args.slabs << args.slab_log2) + column;
      if (pack >= args.packs) continue;
      const int i = starts[item >> args.slab_log2];
      visit(i, totals + ((i / kPiece << args.slab_log2) + column),
            Line(lanes, first_lane + static_cast<Offset>(pack), entries.stride));
    }
  };
  for_each_piece([&](int i, Total* piece, const Line<Walk>& line) {
    const Target target(entries, line, owned.slot(i));
    const int left = owned.from(i);
    const bool is_whole = left < 2 * kPiece && !owned.together(i, i - 1);
    constexpr int kAtOnce = sizeof(Value) * kCount < 16 ? 8 : 4;
    const Total total =
        target.template reduce<kAtOnce>(piece_length(left), [&] { return owned.position(i++); });
    if (is_whole) return target.settle(total, left);
    *piece = total;
  });
  if (!has_long_group) return;

  __syncthreads();
  for_each_piece([&](int i, const Total* piece, const Line<Walk>& line) {
    if (owned.together(i, i - 1) || !owned.together(i, i + 2 * kPiece - 1)) return;
    const Target target(entries, line, owned.slot(i));
    const int length = owned.from(i);
    const int pieces = length / kPiece;
    Total total = Total::identity();
    for (int done = 0; done < pieces;) {
      Total part = Total::identity();
      for (const int end = done + piece_length(pieces - done); done < end; ++done) {
        part.add(piece[done << args.slab_log2]);
      }
      if (pieces < 2 * kPiece)
        total = part;
      else
        total.add(part);
    }
    target.settle(total, length);
  });
}

}  // namespace strew::kernels
