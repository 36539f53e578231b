#pragma once

#include "backend/cuda/kernels/common/stage.cuh"
#include "backend/cuda/kernels/common/walk.cuh"
#include "backend/cuda/kernels/copy/declarations.h"

namespace strew::kernels {

/// One block's tile, in shared memory, followed by the tables that locate its elements.
template <typename To, typename From, typename Offset>
class StagedTile {
 public:
  template <typename Walk>
  StagedTile(const TileArgs<Offset>& args, const Walk& tiles) : args_(args) {
    const Place<Offset> corner = find_corner(tiles);
    dst_ = operand<To>(tiles, kDst) + corner[kDst];
    src_ = operand<From>(tiles, kSrc) + corner[kSrc];
    for (int c = 0; c < kCuts; ++c) {
      const Offset left = static_cast<Offset>(args.cut_extent[c]) - corner[kCut + c];
      span_[c] = static_cast<int>(min(left, static_cast<Offset>(args.cut_span[c])));
    }
  }

  void start_reading() const {
    list(args_.read, read_runs());
    __syncthreads();
    for_each_word(args_.read, read_runs(), [&](const Run<Offset>& run, int word) {
      const int skipped = run.in_tile % 16;
      if (run.length == 0 || 16 * word - skipped >= run.length * kFromSize) return;
      const auto* const from = reinterpret_cast<const Word128*>(
          reinterpret_cast<const u8*>(src_ + run.in_memory) + (16 * word - skipped));
      Word128* const to = in_tile<Word128>(tile_address() + run.in_tile - skipped + 16 * word);
      if (within(args_.source, from, from + 1)) {
        start_copy(to, from);
      } else {
        *to = load_clipped(from, args_.source);
      }
    });
  }

  void prepare_writing() const {
    list(args_.written, written_runs());
    for (int column = thread(); column < args_.period.value + kCount - 1; column += kThreads) {
      const auto place = static_cast<u16>(locate(args_.columns, Offset{column})[kInTile]);
      u16* const entry = entry_of(column);
      *entry = place;
      if (column >= kCount) entry[kCount - kPitch] = place;
    }
  }

  /// Each pair of lanes takes a sector, which leaves the last lane for half of one at the start.
  void write_words() const {
    for_each_word(args_.written, written_runs(), [&](const Run<Offset>& run, int word) {
      To* const start = dst_ + run.in_memory;
      const int head = -misalignment<2 * kCount>(start) & (2 * kCount - 1);
      const bool wraps = head >= kCount && word == args_.written.words.value - 1;
      const int first = head + (wraps ? -1 : word) * kCount;
      if (first + kCount <= run.length) write<kCount>(run, first);
    });
  }

  /// The elements before a run's first whole word and after its last.
  void write_ends() const {
    const auto count = static_cast<int>(args_.written.starts.count);
    for (int r = thread() / (2 * kCount); r < count; r += kThreads / (2 * kCount)) {
      const Run<Offset> run = written_runs()[r];
      const int head = -misalignment<kCount>(dst_ + run.in_memory) & (kCount - 1);
      const int i = thread() % (2 * kCount);
      const int column = i < head ? i : i + (max(run.length - head, 0) & -kCount);
      if (column < run.length) write<1>(run, column);
    }
  }

 private:
  static constexpr int kFromSize = sizeof(From);
  static constexpr int kCount = 16 / sizeof(To);
  static constexpr int kPitch = column_table_pitch(kCount);

  static int thread() { return static_cast<int>(threadIdx.x); }

  /// Along many axes, every warp doing this for itself would take longer than the tile's traffic.
  /// It passes through the tile, which is not written before `start_reading` has synchronised.
  template <typename Walk>
  static Place<Offset> find_corner(const Walk& tiles) {
    auto* const corner = dynamic_shared_memory<Place<Offset>>();
    if (thread() == 0) *corner = locate(tiles, static_cast<Offset>(blockIdx.x));
    __syncthreads();
    return *corner;
  }

  /// Lanes read the tile at any stride. Shuffling the words of each round of banks by a hash keeps
  /// them from meeting in one. The kernel has no other shared memory, so the tile starts a round.
  template <typename T>
  static T* in_tile(u32 address) {
    return at_shared_address<T>(address ^
                                (multiply_high(address & -kBankBytes, 0x9e3779b1U) & 0x70));
  }
  static u32 tile_address() { return shared_address(dynamic_shared_memory<u8>()); }

  Run<Offset>* read_runs() const {
    return reinterpret_cast<Run<Offset>*>(dynamic_shared_memory<u8>() + args_.tile_bytes);
  }
  Run<Offset>* written_runs() const {
    return read_runs() + static_cast<int>(args_.read.starts.count);
  }
  u16* entry_of(u32 column) const {
    auto* const table = written_runs() + static_cast<int>(args_.written.starts.count);
    return reinterpret_cast<u16*>(table) + (column + column / kCount * (kPitch - kCount));
  }

  /// Runs that lie past the end of a cut axis are empty.
  void list(const Runs<Offset>& runs, Run<Offset>* table) const {
    const int skipped = misalignment<16>(reinterpret_cast<const u8*>(src_));
    for (int r = thread(); r < static_cast<int>(runs.starts.count); r += kThreads) {
      const Place<Offset> at = locate(runs.starts, Offset{r});
      int length = runs.length;
      for (int c = 0; c < kCuts; ++c) length -= (args_.cut_span[c] - span_[c]) * runs.loss[c];
      if (at[kCut] >= span_[0] || at[kCut + 1] >= span_[1]) length = 0;
      table[r] = {at[kInMemory], static_cast<u16>(at[kInTile] + skipped), static_cast<u16>(length)};
    }
  }

  template <typename Visit>
  static void for_each_word(const Runs<Offset>& runs, const Run<Offset>* table,
                            const Visit& visit) {
    const int count = static_cast<int>(runs.starts.count) * runs.words.value;
#pragma unroll 1
    for (int w = thread(); w < count; w += kThreads) {
      const int r = runs.words.quotient(w);
      const Run<Offset> run = table[r];
      visit(run, w - r * runs.words.value);
    }
  }

  template <int kElements>
  void write(const Run<Offset>& run, int column) const {
    const int periods = args_.period.quotient(column);
    const u32 start = tile_address() + run.in_tile + periods * args_.period_bytes;
    const u16* const places = entry_of(column - periods * args_.period.value);
    const auto element = [&](int i) {
      return conjugate_if<To>(args_.conjugate, *in_tile<From>(start + places[i]));
    };
    using Written = Pack<To, kElements>;
    auto* const to = reinterpret_cast<Written*>(dst_ + (run.in_memory + column));
    if constexpr (kElements == 16) {
      if (args_.staggers) return store_whole(to, staggered(element));
    }
    store_whole(to, Written::of(element));
  }

  /// Collects 16 bytes. Lanes that all began at the first would read from a quarter of the banks.
  template <typename Element>
  static Pack<To, 16> staggered(const Element& element) {
    const int turn = thread() / 8 % 4;
    Pack<To, 16> pack;
#pragma unroll
    for (int q = 0; q < 4; ++q) {
      pack.units[q] = Pack<To, 4>::of([&](int i) { return element(4 * (q ^ turn) + i); }).units[0];
    }
#pragma unroll
    for (int bit = 1; bit <= 2; ++bit) {
      const Pack<To, 16> before = pack;
#pragma unroll
      for (int q = 0; q < 4; ++q)
        pack.units[q] = (turn & bit) != 0 ? before.units[q ^ bit] : before.units[q];
    }
    return pack;
  }

  const TileArgs<Offset>& args_;
  To* dst_;
  const From* src_;
  int span_[kCuts];
};

// copy_tiles: moves tiles that span any number of axes, at any extents and alignment.
//
// Work:      a block reads its tile as runs of the source, in aligned words and unchanged. Then it
//            collects each aligned word of the destination's runs element by element.
// Requires:  strides in the tile that equal the source's modulo 16 bytes, a tile under 64 KiB, and
//            an even number of words in each written run.
// Compiled:  per pair of types and class of walk.
// Otherwise: copy_rows or copy_transpose, for a few long axes, a small copy or no fitting tile.
template <typename To, typename From, typename Walk>
__global__ void __launch_bounds__(kThreads)
    copy_tiles(const __grid_constant__ TileArgs<typename Walk::Offset> args,
               const __grid_constant__ Walk tiles) {
  const StagedTile<To, From, typename Walk::Offset> tile(args, tiles);
  tile.start_reading();
  tile.prepare_writing();
  finish_copies();
  tile.write_words();
  if (args.ragged) tile.write_ends();
}

}  // namespace strew::kernels
