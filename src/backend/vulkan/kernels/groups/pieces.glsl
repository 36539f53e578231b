// One level of a reduction of sorted members, whatever it computes. The includer has what
// totals.glsl has: kUnroll, kLastOnly, `entries`, and the functions on terms, totals and groups.
// kUnroll divides kPiece.
#include "backend/vulkan/kernels/groups/members.glsl"

// This thread's list of members, and the next few of them.
int64_t list;
uint count;
uvec2 ahead[kUnroll];

void read_ahead(uint first) {
  UNROLLED for (uint u = 0; u < kUnroll; ++u) ahead[u] =
      load_member(list, min(first + u, count - 1));
}

// False outside the list, on either side.
bool has_key(uint i, uint key) { return i < count && load_member(list, i).x == key; }

// Whether the group goes on for a whole piece from member `i`, as it must to be cut there.
bool has_piece_from(uint i, uint key) { return has_key(i + kPiece - 1, key); }

// The first place from `i` on that is a whole number of pieces into the group of member `i`.
uint next_boundary(uint i, uint key) {
  // Every thread in a group bisects by the same steps, and so finds them in the cache.
  uint start = 0;
  ROLLED for (uint end = count; start < end;) {
    const uint middle = start + (end - start) / 2;
    if (middle >= i || has_key(middle, key)) {
      end = middle;
    } else {
      start = middle + 1;
    }
  }
  return i + (start - i) % kPiece;
}

// Adds the members of group `key` among those read ahead from `i`, if it `counts`, and passes them.
void take_terms(inout uint i, uint key, bool counts, uint step) {
  uint length = 0;
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (length == u && i + u < count && ahead[u].x == key) ++length;
  }
  const uint skipped = kLastOnly ? length - 1 : 0;
  const uint taken = counts ? length : 0;
  // With no branch between these loads, all start before the first is awaited.
  int64_t rows[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) rows[u] = row_at(ahead[u].y);
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (u >= skipped && u < taken) load_term(u, i + u, ahead[u].y, rows[u], step);
  }
  i += length;
  read_ahead(i);
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (u >= skipped && u < taken && counts_as_term(u)) add_term(u);
  }
}

/// A thread takes one pack of the lanes, in the pieces that start in its span of list `number`. So
/// any skew gives every thread about the same work, and any width fills the subgroups. A piece that
/// is a whole group is settled. Any other becomes a term of the next level, where it has a place of
/// its own because it has kPiece members or more.
void fold_pieces(uint step, int64_t number) {
  count = args.pieces.level.count;
  list = args.pieces.level.members + 8 * number * int64_t(count);

  uint i = own_step(0, 1) / walk.count * args.pieces.span;
  const uint end = min(i + args.pieces.span, count);
  if (i >= end) return;
  read_ahead(i);
  // A group that began before the span is another thread's, up to its next cut.
  bool is_foreign = has_key(i - 1, ahead[0].x);
  bool is_cut = false;
  if (is_foreign && (ahead[0].x & args.pieces.group_mask) < args.pieces.groups &&
      has_piece_from(i, ahead[0].x)) {
    i = next_boundary(i, ahead[0].x);
    if (i >= end || !has_piece_from(i, ahead[0].x)) return;
    read_ahead(i);
    is_foreign = false;
    is_cut = true;
  }

  // One loop for all pieces keeps the threads of a subgroup in step, though their spans differ.
  clear_totals();
  ROLLED for (uint first = i; first < end;) {
    const uint key = ahead[0].x;
    const uint group = key & args.pieces.group_mask;
    const bool counts = !is_foreign && group < args.pieces.groups;
    if (counts && i == first) open_group(group);

    take_terms(i, key, counts, step);
    const bool cuts = counts && i - first == kPiece && has_piece_from(i, key);
    const bool goes_on = i < count && ahead[0].x == key;
    if (goes_on && !cuts && (counts || i < end)) continue;

    if (is_cut || cuts) {
      store_piece(first / kPiece, step);
      store_member(args.pieces.next.members + 8 * number * int64_t(args.pieces.next.count),
                   first / kPiece, uvec2(group, entries));
    } else if (entries != 0) {
      settle_group(group, step);
    }
    clear_totals();
    first = i;
    is_foreign = false;
    is_cut = false;
  }
}
