// What `attend` and `attend_fragments` share. They find attention and its gradients with only a
// tile of the scores at a time (Dao et al., 2022).
//
// Work:      a workgroup owns a tile's queries and visits the keys or, for the keys' gradients, the
//            other way round. Where the queries are few, it visits one piece of the keys, and
//            attend_merge follows.
#include "math/kernels/product/floats.glsl"
#include "math/kernels/random/philox.glsl"

const uint kTile = kAttentionTile;
const bool kIsForward = kAttended == kMixture;
const bool kOwnsKeys = kAttended == kKeyGradients;
const int kSize = int(SIZE_OF(kType));
const int kResultSize = int(SIZE_OF(kResultType));
const float kLowest = uintBitsToFloat(kSign | kInfinity);

struct Work {
  uint batch;
  uint head;
  /// The first of the queries or keys that it owns, and how many the head has.
  uint own;
  uint places;
  /// Those that it visits, in each of the query's heads from `first_head` on.
  uint begin;
  uint end;
  uint first_head;
  uint heads;
  /// Of the results' width, and of the keys.
  uint part;
  uint piece;
} work;

void find_work() {
  const uint heads = kOwnsKeys ? args.heads / args.group : args.heads;
  const uint problem = workgroup() / args.parts / args.pieces % (args.batch * heads);
  const uint tile = workgroup() / args.parts / args.pieces / (args.batch * heads);
  work.batch = problem / heads;
  work.head = problem % heads;
  work.places = kOwnsKeys ? args.keys : args.queries;
  // Under a causal mask, those with the most to do go first.
  work.own = (kOwnsKeys ? tile : (work.places - 1) / kTile - tile) * kTile;
  work.part = workgroup() % args.parts;
  work.piece = workgroup() / args.parts % args.pieces;
  work.begin = kOwnsKeys && args.is_causal ? work.own : work.piece * args.piece_keys;
  work.end = kOwnsKeys        ? args.queries
             : args.is_causal ? min(work.own + kTile, args.keys)
                              : min(work.begin + args.piece_keys, args.keys);
  work.heads = kOwnsKeys ? args.group : 1;
  work.first_head = work.head * work.heads;
}

/// The rows of one head, from a tile's first on.
struct Rows {
  int64_t first;
  int pitch;
  int count;
  int width;
};

int64_t address_of(Heads heads, uint head, uint place) {
  return heads.first + work.batch * heads.batch_pitch + head * heads.head_pitch +
         place * heads.pitch;
}

/// Side 0 has the queries and the keys, and side 1 the gradient and the values.
uint width_of(uint side) { return side == 0 ? args.key_width : args.value_width; }

Rows rows_of(Heads heads, uint head, uint first, uint places, uint width) {
  return Rows(address_of(heads, head, first), int(heads.pitch), int(places - first), int(width));
}

/// Both take a head of the query.
Rows query_rows(uint side, uint head, uint first) {
  return rows_of(side == 0 ? args.query : args.grad, head, first, args.queries, width_of(side));
}

Rows key_rows(uint side, uint head, uint first) {
  return rows_of(side == 0 ? args.key : args.value, head / args.group, first, args.keys,
                 width_of(side));
}

/// Only the keys' gradients have a second result.
Rows result_rows(uint result, uint first) {
  Rows rows = rows_of(result == 0 ? args.results[0] : args.results[1], work.head, first,
                      work.places, width_of(kIsForward ? 1 : result));
  rows.first += work.piece * args.batch * args.results[0].batch_pitch;
  return rows;
}

/// At a row and a column. What lies beyond `rows` is zeros.
uvec4 pack_at(Rows rows, ivec2 at) {
  uvec4 pack = uvec4(0);
  if (all(lessThan(at, ivec2(rows.count, rows.width)))) {
    pack = load_part(rows.first + (int64_t(at.x) * rows.pitch + at.y * kSize), kSize, kPack,
                     kInPacks ? kAligned : kShifted, kSize, Part(0, rows.width - at.y));
  }
  return kInPacks ? pack : trimmed(pack, rows.width - at.y);
}

void store_four(Rows rows, ivec2 at, vec4 x) {
  if (any(greaterThanEqual(at, ivec2(rows.count, rows.width)))) return;
  const int64_t address = rows.first + (int64_t(at.x) * rows.pitch + at.y * kResultSize);
  const uvec4 pack = pack_floats(kResultType, x);
  if (kInPacks) store(address, 4 * kResultSize, pack);
  UNROLLED for (int e = 0; e < (kInPacks ? 0 : 4); ++e) {
    if (at.y + e < rows.width) {
      store(address + e * kResultSize, kResultSize, element(pack, kResultSize, e));
    }
  }
}

/// Whether every query of these exists, and sees every key of those.
bool all_see(uint first_query, uint end_query, uint end_key) {
  return end_query <= args.queries && end_key <= args.keys &&
         (!args.is_causal || end_key <= first_query + 1);
}

uint64_t query_number(uint head, uint query) {
  return uint64_t(work.batch * args.heads + head) * args.queries + min(query, args.queries - 1);
}

// The next three are of four keys, from a multiple of four on.

bvec4 sees(uint query, uint key) {
  const uint seen = query >= args.queries ? 0
                    : args.is_causal      ? min(query + 1, args.keys)
                                          : args.keys;
  return lessThan(key + uvec4(0, 1, 2, 3), uvec4(seen));
}

vec4 mask_at(uint head, uint query, uint key) {
  if (!kHasMask || key >= args.keys) return vec4(0);
  const int64_t row = address_of(args.mask, head, min(query, args.queries - 1));
  return floats_of(kMaskType,
                   load_part(row + key * args.mask_step, SIZE_OF(kMaskType), 4, kMaskAccess,
                             args.mask_step, Part(0, int(args.keys - key))));
}

/// What dropout multiplies their weights by.
vec4 dropout_at(uint head, uint query, uint key) {
  if (!kDrops) return vec4(1);
  const uvec4 words = philox(query_number(head, query) * ((args.keys - 1) / 4 + 1) + key / 4);
  return mix(vec4(args.boost), vec4(0), lessThan(words, uvec4(args.drop_below)));
}

/// The sum of a query's weights is exp(top) * total.
void store_totals(uint query, float top, float total) {
  if (query >= args.queries || work.part != 0) return;
  const vec2 blind = vec2(args.pieces == 1 ? 0 : kLowest, 0);
  const vec2 pair = total == 0 ? blind : vec2(top, log(total));
  const uint64_t earlier = uint64_t(work.piece * args.batch * args.heads) * args.queries;
  store(args.totals + int64_t(earlier + query_number(work.head, query)) * 8, 8,
        floatBitsToUint(pair.xyxy));
}

/// The pair that `store_totals` left, and the overlap.
vec3 statistics_of(uint head, uint query) {
  const int64_t number = int64_t(query_number(head, query));
  return uintBitsToFloat(
      uvec3(load(args.totals + number * 8, 8).xy, load(args.overlaps + number * 4, 4).x));
}

// The `min` also keeps a driver from adding the pair first, where a huge mask would swallow one.
float weight_of(float score, float top, float log_total) {
  return exp(min(score - top, log_total) - log_total);
}
