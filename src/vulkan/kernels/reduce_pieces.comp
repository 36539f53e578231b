#version 460
// reduce_pieces: one level of the reduction of sorted members.
//
// Work:      a thread takes kCount columns of the pieces that start in its span of members, so any
//            skew gives every thread about the same work, and any width fills the subgroups. A
//            piece that is a whole group is settled into the table. Any other becomes a term of the
//            next level, where it has a place of its own because it has kPiece members or more.
// Requires:  packs above 1 are aligned in the values and the table. Fewer than 2^32 threads.
// Result:    fixed by the members alone. Elements of an empty group are not written.
#include "vulkan/kernels/prelude.glsl"
#include "vulkan/kernels/keys.glsl"
#include "vulkan/kernels/totals.glsl"

// As in plan/members.h. It is a multiple of kUnroll.
const uint kPiece = 64;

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
void take_terms(inout uint i, uint key, bool counts, uint step, int64_t values) {
  uint length = 0;
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (length == u && i + u < count && ahead[u].x == key) ++length;
  }
  // Only the last of them can matter to a set, unless a bad row might drop out.
  const uint skipped = kReduce == kSet && kFeed == kRows ? length - 1 : 0;
  const uint taken = counts ? length : 0;
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (u >= skipped && u < taken) load_term(u, i + u, ahead[u].y, step, values);
  }
  i += length;
  read_ahead(i);
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (u >= skipped && u < taken && counts_as_term(u)) add_term(u);
  }
}

void main() {
  const uint step = own_step(0, 1) % walk.count;
  const i64vec4 at = locate(step);
  const bool reads_self = kReduce != kSet && args.values.include_self != 0;
  count = uint(args.level.count);
  list = args.level.members + 8 * at[kIndex] * args.level.count;

  uint i = own_step(0, 1) / walk.count * args.span;
  const uint end = min(i + args.span, count);
  if (i >= end) return;
  read_ahead(i);
  // A group that began before the span is another thread's, up to its next cut.
  bool is_foreign = has_key(i - 1, ahead[0].x);
  bool is_cut = false;
  if (is_foreign && (ahead[0].x & args.group_mask) < args.groups && has_piece_from(i, ahead[0].x)) {
    i = next_boundary(i, ahead[0].x);
    if (i >= end || !has_piece_from(i, ahead[0].x)) return;
    read_ahead(i);
    is_foreign = false;
    is_cut = true;
  }

  // One loop for all pieces keeps the threads of a subgroup in step, though their spans differ.
  clear_totals();
  uvec4 selves = uvec4(0);
  ROLLED for (uint first = i; first < end;) {
    const uint key = ahead[0].x;
    const uint group = key & args.group_mask;
    const bool counts = !is_foreign && group < args.groups;
    const int64_t target = at[kTable] + int64_t(group) * args.table_stride;
    if (counts && reads_self && i == first) selves = load(target, kCount * SIZE_OF(kTableType));

    take_terms(i, key, counts, step, at[kValues]);
    const bool cuts = counts && i - first == kPiece && has_piece_from(i, key);
    const bool goes_on = i < count && ahead[0].x == key;
    if (goes_on && !cuts && (counts || i < end)) continue;

    if (is_cut || cuts) {
      store_piece(first / kPiece, step);
      store_member(args.next.members + 8 * at[kIndex] * args.next.count, first / kPiece,
                   uvec2(group, entries));
    } else if (entries != 0) {
      settle_totals(target, selves, reads_self, at[kWinners] + int64_t(group) * args.winner_stride);
    }
    clear_totals();
    first = i;
    is_foreign = false;
    is_cut = false;
  }
  if (bad_position != kNoStep) report(args.source, row_at(bad_position), int64_t(bad_position));
}
