// One level of a reduction of sorted members, whatever it computes.
#pragma once

#include "backend/cuda/kernels/groups/terms.cuh"

namespace strew::kernels {

/// One lane's list of members, at the level that a kernel reads.
class MemberList {
 public:
  MemberList(const Level& level, u32 number)
      : members_(in_register(level.members + number * level.count)), count_(level.count) {}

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

inline u32 thread_number() { return blockIdx.x * kThreads + threadIdx.x; }

/// This thread's step of a walk over the lanes.
template <typename Walk>
Place<typename Walk::Offset> own_lane(const Walk& lanes) {
  return locate(
      lanes, static_cast<typename Walk::Offset>(thread_number() % static_cast<u32>(lanes.count)));
}

/// A thread takes one of `steps` packs, in the pieces that start in its span of list `number`. So
/// any skew gives every thread about the same work, and any width fills the warps. It loads a few
/// of a piece's terms at a time, and reduces them in registers. A piece that is a whole group is
/// settled. Any other becomes a term of the next level, where it has a place of its own because it
/// has kPiece members or more.
///
/// A `Fold` has a `Total`, a `Term` as in terms.cuh with the `args` for it, and `kLastOnly` if no
/// term but a group's last counts. It hears of a piece in `open`, and of a whole group in `settle`.
/// Its `row_at` loads any second index that its `term_at` follows.
template <bool kFromPieces, typename Fold>
void fold_pieces(const PieceArgs& args, u32 steps, u32 number, Fold& fold) {
  using Total = typename Fold::Total;
  using Terms = Select<kFromPieces, Term<TermSource::Pieces, void, 0, Total>, typename Fold::Term>;
  // More threads hide the latency better than more loads in each, which cost registers.
  constexpr int kUnroll = sizeof(Terms) > 32 ? 2 : (sizeof(Terms) <= 8 ? 8 : 4);
  static_assert(kPiece % kUnroll == 0);

  const MemberList list(args.level, number);
  const u32 step = thread_number() % steps;
  u32 i = thread_number() / steps * args.span;
  const u32 end = min(i + args.span, args.level.count);
  if (i >= end) return;
  Member ahead[kUnroll] = {};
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
  u32 entries = 0;
  for (u32 first = i; first < end;) {
    const u32 key = ahead[0].group;
    const u32 group = key & args.group_mask;
    const bool counts = !is_foreign && group < args.groups;
    if (counts && i == first) fold.open(group);

    int length = 1;
#pragma unroll
    for (int u = 1; u < kUnroll; ++u) length += length == u && ahead[u].group == key ? 1 : 0;
    length = static_cast<int>(min(static_cast<u32>(length), args.level.count - i));
    const auto takes = [&](int u) {
      return counts && (Fold::kLastOnly ? u + 1 == length : u < length);
    };
    // With no branch between these loads, all start before the first is awaited.
    decltype(fold.row_at(0)) rows[kUnroll];
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) rows[u] = fold.row_at(ahead[u].position);
    Terms terms[kUnroll];
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      if (!takes(u)) continue;
      if constexpr (kFromPieces) {
        const auto* const totals = static_cast<const Total*>(args.level.totals);
        terms[u] = Terms(totals + ((i + u) * steps + step), ahead[u].position);
      } else {
        terms[u] = fold.term_at(ahead[u].position, rows[u]);
      }
    }
    i += length;
    list.read(ahead, i);
    const bool cuts = counts && i - first == kPiece && list.has_piece_from(i, key);
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      if (takes(u)) entries += terms[u].add_to(total, fold.args);
    }
    const bool goes_on = i < args.level.count && ahead[0].group == key;
    if (goes_on && !cuts && (counts || i < end)) continue;

    if (is_cut || cuts) {
      const u32 place = first / kPiece;
      static_cast<Total*>(args.next.totals)[place * steps + step] = total;
      args.next.members[number * args.next.count + place] = {group, entries};
    } else if (entries != 0) {
      fold.settle(group, total, entries);
    }
    total = Total::identity();
    entries = 0;
    first = i;
    is_foreign = is_cut = false;
  }
}

}  // namespace strew::kernels
