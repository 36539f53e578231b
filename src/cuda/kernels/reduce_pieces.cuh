#pragma once

#include "cuda/kernels/terms.cuh"
#include "cuda/kernels/totals.cuh"

namespace strew::kernels {

/// One lane's list of members, at the level that a kernel reads.
class MemberList {
 public:
  MemberList(const Level& level, u32 number)
      : members_(pinned(level.members + number * level.count)), count_(level.count) {}

  /// Reads the members from `first` on, as far as there are any.
  template <int kCount>
  void read(Member (&members)[kCount], u32 first) const {
    const Member* const from = members_ + first;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (first + i < count_) members[i] = load_constant(from + i);
    }
  }

  u32 key(u32 i) const { return load_constant(&members_[i].group); }
  /// False outside the list, on either side.
  bool has_key(u32 i, u32 wanted) const { return i < count_ && key(i) == wanted; }

  /// Whether the group goes on for a whole piece from member `i`, as it must to be cut there.
  bool has_piece_from(u32 i, u32 wanted) const { return has_key(i + kPiece - 1, wanted); }

  /// The first place from `i` on that is a whole number of pieces into the group of member `i`.
  u32 next_boundary(u32 i, u32 wanted) const {
    // Every thread in a group bisects by the same steps, and so finds them in the cache.
    const u32 start = first_where(0, count_, [&](u32 j) { return j >= i || key(j) == wanted; });
    return i + (start - i) % kPiece;
  }

 private:
  const Member* members_;
  u32 count_;
};

// reduce_pieces: one level of the reduction of sorted members.
//
// Work:      a thread takes kCount columns of the pieces that start in its span of members, so any
//            skew gives every thread about the same work, and any width fills the warps. It loads a
//            few of a piece's terms at a time, and reduces them in registers. A piece that is a
//            whole group is settled into the table. Any other becomes a term of the next level,
//            where it has a place of its own because it has kPiece members or more.
// Requires:  packs above 1 are aligned in the values and the table. Fewer than 2^32 threads.
// Result:    fixed by the members alone. Elements of an empty group are not written.
// Compiled:  per reducer, types, kCount, feed, kRanked and class of walk.
template <typename Op, typename T, typename Value, int kCount, int kFeed, bool kRanked,
          typename Walk>
__global__ void __launch_bounds__(kThreads, kRanked ? 2 : 4)
    reduce_pieces(const __grid_constant__ ReduceArgs args, const __grid_constant__ Walk lanes) {
  using Total = Totals<Op, Wide<T>, kCount, kRanked>;
  using Terms = Term<Feed{kFeed}, Value, kCount, Total>;
  using Elements = Pack<T, kCount>;
  // More threads hide the latency better than more loads in each, which cost registers.
  constexpr int kUnroll = sizeof(Terms) > 32 ? 2 : (sizeof(Terms) <= 8 ? 8 : 4);
  static_assert(kPiece % kUnroll == 0);

  const auto steps = static_cast<u32>(lanes.count);
  const u32 thread = blockIdx.x * kThreads + threadIdx.x;
  const u32 step = thread % steps;
  const auto at = locate(lanes, static_cast<typename Walk::Offset>(step));
  const auto number = static_cast<u32>(reinterpret_cast<u64>(lanes.data[kIndex]) + at[kIndex]);
  const Value* const values = pinned(operand<Value>(lanes, kValues) + at[kValues]);
  T* const table = pinned(operand<T>(lanes, kTable) + at[kTable]);
  const bool reads_self = !kSame<Op, Set> && args.include_self;
  const MemberList list(args.level, number);

  u32 i = thread / steps * args.span;
  const u32 end = min(i + args.span, args.level.count);
  if (i >= end) return;
  Member ahead[kUnroll];
  list.read(ahead, i);
  // A group that began before the span is another thread's, up to its next cut.
  bool is_foreign = list.has_key(i - 1, ahead[0].group);
  bool is_cut = false;
  if (is_foreign && (ahead[0].group & args.group_mask) < args.groups &&
      list.has_piece_from(i, ahead[0].group)) {
    i = list.next_boundary(i, ahead[0].group);
    if (i >= end || !list.has_piece_from(i, ahead[0].group)) return;
    list.read(ahead, i);
    is_foreign = false;
    is_cut = true;
  }

  // One loop for all pieces keeps the threads of a warp in step, though their spans differ.
  Total total = Total::identity();
  Elements self;
  u32 entries = 0;
  for (u32 first = i; first < end;) {
    const u32 key = ahead[0].group;
    const u32 group = key & args.group_mask;
    const bool counts = !is_foreign && group < args.groups;
    auto* const target = row_of<Elements>(table, group, args.table_pitch);
    if (counts && reads_self && i == first) self = load_streaming(target);

    int length = 0;
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      if (length == u && i + u < args.level.count && ahead[u].group == key) ++length;
    }
    // Only the last of them can matter to `Set`, unless a bad row might drop out.
    constexpr bool kLastOnly = kSame<Op, Set> && Feed{kFeed} == Feed::Rows;
    const auto takes = [&](int u) { return counts && (kLastOnly ? u + 1 == length : u < length); };
    Terms terms[kUnroll];
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      if (!takes(u)) continue;
      if constexpr (Feed{kFeed} == Feed::Pieces) {
        const auto* const totals = static_cast<const Total*>(args.level.totals);
        terms[u] = Terms(totals + ((i + u) * steps + step), ahead[u].position);
      } else {
        terms[u] = Terms(args, values, ahead[u].position);
      }
    }
    i += length;
    list.read(ahead, i);
    const bool cuts = counts && i - first == kPiece && list.has_piece_from(i, key);
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      if (takes(u)) entries += terms[u].add_to(total, args);
    }
    const bool goes_on = i < args.level.count && ahead[0].group == key;
    if (goes_on && !cuts && (counts || i < end)) continue;

    if (is_cut || cuts) {
      const u32 place = first / kPiece;
      static_cast<Total*>(args.next.totals)[place * steps + step] = total;
      args.next.members[number * args.next.count + place] = {group, entries};
    } else if (entries != 0) {
      store_whole(target, total.settled(self, entries, reads_self, args.mean));
      if constexpr (kRanked) {
        total.name_winners(
            operand<i64>(lanes, kWinners) + at[kWinners] + group * args.winner_stride,
            args.winner_column_stride, self, reads_self);
      }
    }
    total = Total::identity();
    entries = 0;
    first = i;
    is_foreign = is_cut = false;
  }
}

}  // namespace strew::kernels
