#version 460
// attend: attention and its gradients, with only a tile of the scores at a time (Dao et al., 2022).
//
// Work:      a workgroup owns a tile's queries and visits the keys or, for the keys' gradients, the
//            other way round. Scores go through shared memory to a pair of threads for each query,
//            and return there as weights, which are the left factor of the next product. Where the
//            queries are few, it visits one piece of the keys, and attend_merge follows.
// Shared:    the scores, or the weights and the factors that rescale each row; then two slots.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "math/kernels/product/slot.glsl"

const uint kTile = kAttentionTile;
const bool kOwnsKeys = kAttended == kKeyGradients;
const uint kSlotWords = SLOT_WORDS(kTile, true);
const uint kScoresPitch = kTile / 4 + 1;
const uint kFactors = kTile / kTileDepth * kSlotWords;
const uint kLeftSlot = kTile * kScoresPitch;
const uint kRightSlot = kLeftSlot + kSlotWords;
const uint kStashWords = kRightSlot + kSlotWords;
// The scores, and then two slabs of each result.
const uint kSets = 5;
#include "math/kernels/product/tile.glsl"
#include "math/kernels/random/philox.glsl"

const int kSize = int(SIZE_OF(kType));
const int kResultSize = int(SIZE_OF(kResultType));
const uint kLoads = LOADS(kTile);
/// The fours of columns that a thread has of its row.
const uint kFours = kTile / 8;
const float kLowest = uintBitsToFloat(kSign | kInfinity);

#define EACH_FOUR UNROLLED for (uint f = 0; f < kFours; ++f)

/// The rows of one head, from a tile's first on.
struct Rows {
  int64_t first;
  int pitch;
  int count;
  int width;
};

uint batch;
/// Where the workgroup's slabs start.
uint first_column;
uvec4 packs[2][kLoads];
vec4 scores[kFours];
vec4 weights[kFours];
/// A bit for each of the thread's weights.
uint kept;

int64_t address_of(Heads heads, uint head, uint place) {
  return heads.first + batch * heads.batch_pitch + head * heads.head_pitch + place * heads.pitch;
}

Rows rows_of(Heads heads, uint head, uint first, uint places, uint width) {
  return Rows(address_of(heads, head, first), int(heads.pitch), int(places - first), int(width));
}

uint row() { return thread() / 2; }
// Runs of 16 columns alternate between the pair, which spreads them over the banks.
uint column(uint f) { return f / 4 * 32 + thread() % 2 * 16 + f % 4 * 4; }

/// The width of `rows` is the depth if they are `deep`, and else the lines.
void fetch(uint side, Rows rows, bool deep, uint first_row, uint first_element) {
  UNROLLED for (uint p = 0; p < kLoads; ++p) {
    const uvec2 own = own_pack(kTile, deep, p);
    const ivec2 at = ivec2((deep ? own : own.yx) + uvec2(first_row, first_element));
    packs[side][p] = uvec4(0);
    if (all(lessThan(at, ivec2(rows.count, rows.width)))) {
      packs[side][p] =
          load_part(rows.first + (int64_t(at.x) * rows.pitch + at.y * kSize), kSize, kPack,
                    kInPacks ? kAligned : kShifted, kSize, Part(0, rows.width - at.y));
    }
    if (!kInPacks) packs[side][p] = trimmed(packs[side][p], rows.width - at.y);
  }
}

void stage(uint side, bool deep) {
  UNROLLED for (uint p = 0; p < kLoads; ++p) {
    stage(kLeftSlot + side * kSlotWords, kTile, deep, own_pack(kTile, deep, p), packs[side][p]);
  }
}

/// Lays a set of totals out where the scores go.
void spill(uint set) {
  EACH_TOTAL(
      PUT_TOTAL(totals[set][i][j], row_of(i) * kScoresPitch + column_of(j) / 4, kScoresPitch));
  barrier();
}

/// `scores` become the dot products of these rows with those.
void compare(Rows these, Rows those) {
  fetch(0, these, true, 0, 0);
  fetch(1, those, true, 0, 0);
  clear(0);
  ROLLED for (uint k = 0; k < these.width; k += kTileDepth) {
    barrier();
    stage(0, true);
    stage(1, true);
    barrier();
    fetch(0, these, true, 0, k + kTileDepth);
    fetch(1, those, true, 0, k + kTileDepth);
    multiply_add(0, kLeftSlot, true, kRightSlot, true);
  }
  spill(0);
  EACH_FOUR scores[f] = uintBitsToFloat(stash[row() * kScoresPitch + column(f) / 4]);
  barrier();
}

void mix_slab(uint set, uint slab, Rows rows) {
  const uint first = first_column + slab * kTile;
  if (first >= rows.width) return;
  if (slab != 0) fetch(1, rows, false, 0, first);
  ROLLED for (uint k = 0; k < kTile; k += kTileDepth) {
    if (kTileDepth < kTile || slab != 0) barrier();
    stage(1, false);
    barrier();
    if (kTileDepth < kTile && k + kTileDepth < kTile) fetch(1, rows, false, k + kTileDepth, first);
    multiply_add(set + slab, k / kTileDepth * kSlotWords, !kOwnsKeys, kRightSlot, false);
  }
}

/// The slabs from `set` on gain `rows`, weighed by `scores`. Their first packs have been fetched.
void mix_in(uint set, Rows rows) {
  UNROLLED for (uint f = 0; f < kFours; f += 2) {
    const uvec2 at = kOwnsKeys ? uvec2(column(f), row()) : uvec2(row(), column(f));
    stage_eight(at.y / kTileDepth * kSlotWords, kTile, !kOwnsKeys, uvec2(at.x, at.y % kTileDepth),
                scores[f], scores[f + 1]);
  }
  mix_slab(set, 0, rows);
  if (kSlabs > 1) mix_slab(set, 1, rows);
}

/// Multiplies each row of the slabs by its threads' `factor`.
void rescale(float factor) {
  const uint pitch = kUnitColumns / 4;
  UNROLLED for (uint w = 0; w < pitch; w += 2) {
    stash[kFactors + row() * pitch + (w + thread() % 2) % pitch] = uvec4(bits_of(factor));
  }
  barrier();
  Total factors;
  EACH_INDEX(i, kHeldRows, GET_TOTAL(factors, kFactors + row_of(i) * pitch, pitch);
             EACH_INDEX(j, kHeldColumns, totals[1][i][j] = totals[1][i][j] * factors;
                        if (kSlabs > 1) totals[2][i][j] = totals[2][i][j] * factors));
}

/// Scales and masks the scores.
void mask(uint head, uint first_query, uint first_key) {
  const uint query = first_query + row();
  const int64_t own = address_of(args.mask, head, min(query, args.queries - 1));
  EACH_FOUR {
    const uint key = first_key + column(f);
    scores[f] *= args.scale;
    if (!kHasMask || key >= args.keys) continue;
    scores[f] +=
        floats_of(kMaskType, load_part(own + key * args.mask_step, SIZE_OF(kMaskType), 4,
                                       kMaskAccess, args.mask_step, Part(0, int(args.keys - key))));
  }
  const uint all_see = args.is_causal ? min(first_query + 1, args.keys) : args.keys;
  if (first_key + kTile <= all_see && first_query + kTile <= args.queries) return;
  const uint seen = query >= args.queries ? 0
                    : args.is_causal      ? min(query + 1, args.keys)
                                          : args.keys;
  EACH_FOUR scores[f] = mix(vec4(kLowest), scores[f],
                            lessThan(first_key + column(f) + uvec4(0, 1, 2, 3), uvec4(seen)));
}

// One Philox block for each thread and tile seeds a cheaper generator, xoshiro128** (Blackman and
// Vigna, 2018).
void draw_kept(uint64_t query, uint first_key) {
  uvec4 s = philox((query * ((args.keys - 1) / kTile + 1) + first_key / kTile) * 2 + thread() % 2);
  kept = 0;
  UNROLLED for (uint bit = 0; bit < 32; ++bit) {
    kept |= uint((s.y * 5 << 7 | s.y * 5 >> 25) * 9 >= args.drop_below) << bit;
    const uvec2 mixed = s.zw ^ s.xy;
    s = uvec4(s.xy ^ mixed.yx, mixed.x ^ s.y << 9, mixed.y << 11 | mixed.y >> 21);
  }
}

vec4 dropped(vec4 x, uint f) {
  return kDrops ? x * mix(vec4(0), vec4(args.boost), bvec4(kept >> 4 * f & uvec4(1, 2, 4, 8))) : x;
}

// The thread's share of its query's softmax so far: exp(top) * total.
float top = kLowest;
float total = 0;

void take_softmax() {
  vec4 tops = vec4(top);
  EACH_FOUR tops = max(tops, scores[f]);
  float own = max(max(tops.x, tops.y), max(tops.z, tops.w));
  own = max(own, subgroupShuffleXor(own, 1));
  const float shift = own == kLowest ? 0 : own;
  const float factor = exp(top - shift);
  vec4 sums = vec4(0);
  EACH_FOUR {
    scores[f] = exp(scores[f] - shift);
    sums += scores[f];
    scores[f] = dropped(scores[f], f);
  }
  total = total * factor + (sums.x + sums.y) + (sums.z + sums.w);
  top = own;
  rescale(factor);
}

uint64_t query_number(uint head, uint query) {
  return uint64_t(batch * args.heads + head) * args.queries + min(query, args.queries - 1);
}

void visit(uint head, uint first_query, uint first_key) {
  const Rows queries = rows_of(args.query, head, first_query, args.queries, args.key_width);
  const Rows grads = rows_of(args.grad, head, first_query, args.queries, args.value_width);
  const Rows keys = rows_of(args.key, head / args.group, first_key, args.keys, args.key_width);
  const Rows values =
      rows_of(args.value, head / args.group, first_key, args.keys, args.value_width);
  const uint64_t query = query_number(head, first_query + row());
  const bool is_forward = kAttended == kMixture;
  const vec2 shift =
      is_forward ? vec2(0) : uintBitsToFloat(load(args.totals + int64_t(query) * 8, 8).xy);
  const float overlap = is_forward ? 0 : as_float(load(args.overlaps + int64_t(query) * 4, 4).x);

  compare(queries, keys);
  if (kAttended != kQueryGradient) fetch(1, is_forward ? values : grads, false, 0, first_column);
  mask(head, first_query, first_key);
  if (kDrops) draw_kept(query, first_key);
  if (is_forward) {
    take_softmax();
    mix_in(1, values);
    return;
  }
  // The `min` keeps a driver from adding the two shifts first, where a huge mask would swallow one.
  EACH_FOUR weights[f] = exp(min(scores[f] - shift.x, 0) - shift.y);
  if (kOwnsKeys) {
    EACH_FOUR scores[f] = dropped(weights[f], f);
    mix_in(3, grads);
  }
  compare(grads, values);
  fetch(1, kOwnsKeys ? queries : keys, false, 0, first_column);
  EACH_FOUR scores[f] = weights[f] * (dropped(scores[f], f) - overlap);
  mix_in(1, kOwnsKeys ? queries : keys);
}

void store_slab(uint set, uint slab, Rows rows, float factor) {
  barrier();
  spill(set + slab);
  const int at = int(first_column + slab * kTile + thread() % (kTile / 4) * 4);
  ROLLED for (uint r = thread() / (kTile / 4); r < min(rows.count, kTile);
              r += kWorkgroupSize / (kTile / 4)) {
    const int64_t address = rows.first + int64_t(r) * rows.pitch + at * kResultSize;
    const uvec4 pack = pack_floats(
        kResultType, uintBitsToFloat(stash[r * kScoresPitch + thread() % (kTile / 4)]) * factor);
    if (kInPacks && at < rows.width) store(address, 4 * kResultSize, pack);
    UNROLLED for (int e = 0; e < (kInPacks ? 0 : 4); ++e) {
      if (at + e < rows.width) {
        store(address + e * kResultSize, kResultSize, element(pack, kResultSize, e));
      }
    }
  }
}

void store_slabs(uint set, Rows rows, float factor) {
  store_slab(set, 0, rows, factor);
  if (kSlabs > 1) store_slab(set, 1, rows, factor);
}

void main() {
  const uint heads = kOwnsKeys ? args.heads / args.group : args.heads;
  const uint places = kOwnsKeys ? args.keys : args.queries;
  const uint piece = workgroup() / args.parts % args.pieces;
  const uint problem = workgroup() / args.parts / args.pieces % (args.batch * heads);
  const uint tile = workgroup() / args.parts / args.pieces / (args.batch * heads);
  // Under a causal mask, those with the most to do go first.
  const uint own = (kOwnsKeys ? tile : (places - 1) / kTile - tile) * kTile;
  const uint head = problem % heads;
  batch = problem / heads;
  first_column = workgroup() % args.parts * kSlabs * kTile;
  clear(1);
  clear(2);
  clear(3);
  clear(4);

  const uint begin = kOwnsKeys && args.is_causal ? own : piece * args.piece_keys;
  const uint end = kOwnsKeys        ? args.queries
                   : args.is_causal ? min(own + kTile, args.keys)
                                    : min(begin + args.piece_keys, args.keys);
  const uint sharers = kOwnsKeys ? args.group : 1;
  ROLLED for (uint sharer = 0; sharer < sharers; ++sharer) {
    ROLLED for (uint other = begin; other < end; other += kTile) {
      visit(head * sharers + sharer, kOwnsKeys ? other : own, kOwnsKeys ? own : other);
    }
  }

  if (kAttended != kMixture) {
    store_slabs(1, rows_of(args.results[0], head, own, places, args.key_width), args.scale);
    if (kOwnsKeys) store_slabs(3, rows_of(args.results[1], head, own, places, args.value_width), 1);
    return;
  }
  total += subgroupShuffleXor(total, 1);
  batch += piece * args.batch;
  barrier();
  rescale(total == 0 ? 0 : 1 / total);
  store_slabs(1, rows_of(args.results[0], head, own, places, args.value_width), 1);
  if (thread() % 2 != 0 || own + row() >= places || first_column != 0) return;
  const vec2 blind = vec2(args.pieces == 1 ? 0 : kLowest, 0);
  const vec2 shift = total == 0 ? blind : vec2(top, log(total));
  store(args.totals + int64_t(query_number(head, own + row())) * 8, 8, floatBitsToUint(shift.xyxy));
}
