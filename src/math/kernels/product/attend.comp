#version 460
// attend: attention and its gradients without cooperative matrices, on rows of any width.
//
// Work:      scores go through shared memory to a pair of threads for each query, and return there
//            as weights, which are the left factor of the next product.
// Shared:    the scores, or the weights and the factors that rescale each row; then two slots.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "math/kernels/product/slot.glsl"
#include "math/kernels/product/attention.glsl"

const uint kSlotWords = SLOT_WORDS(kTile, true);
const uint kScoresPitch = kTile / 4 + 1;
const uint kFactors = kTile / kTileDepth * kSlotWords;
const uint kLeftSlot = kTile * kScoresPitch;
const uint kRightSlot = kLeftSlot + kSlotWords;
const uint kStashWords = kRightSlot + kSlotWords;
// The scores, and then two slabs of each result.
const uint kSets = 5;
#include "math/kernels/product/tile.glsl"

const uint kLoads = LOADS(kTile);
/// The fours of columns that a thread has of its row.
const uint kFours = kTile / 8;

#define EACH_FOUR UNROLLED for (uint f = 0; f < kFours; ++f)

uvec4 packs[2][kLoads];
vec4 scores[kFours];
/// Those that dropout removes are negated.
vec4 weights[kFours];

uint row() { return thread() / 2; }
// Runs of 16 columns alternate between the pair, which spreads them over the banks.
uint column(uint f) { return f / 4 * 32 + thread() % 2 * 16 + f % 4 * 4; }
uint first_column(uint slab) { return (work.part * kSlabs + slab) * kTile; }

/// The width of `rows` is the depth if they are `deep`, and else the lines.
void fetch(uint side, Rows rows, bool deep, uint first_row, uint first_element) {
  UNROLLED for (uint p = 0; p < kLoads; ++p) {
    const uvec2 own = own_pack(kTile, deep, p);
    packs[side][p] = pack_at(rows, ivec2((deep ? own : own.yx) + uvec2(first_row, first_element)));
  }
}

void stage(uint side, bool deep) {
  UNROLLED for (uint p = 0; p < kLoads; ++p) {
    stage(kLeftSlot + side * kSlotWords, kTile, deep, own_pack(kTile, deep, p), packs[side][p]);
  }
}

/// Lays a set of totals out where the scores go.
void spill(uint set) {
  EACH_TOTAL(stash[row_of(i) * kScoresPitch + column_of(j) / 4] =
                 floatBitsToUint(totals[set][i][j]));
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
  const uint first = first_column(slab);
  if (first >= rows.width) return;
  if (slab != 0) fetch(1, rows, false, 0, first);
  ROLLED for (uint k = 0; k < kTile; k += kTileDepth) {
    barrier();
    stage(1, false);
    barrier();
    if (k + kTileDepth < kTile) fetch(1, rows, false, k + kTileDepth, first);
    multiply_add(set + slab, k / kTileDepth * kSlotWords, !kOwnsKeys, kRightSlot, false);
  }
}

/// The slabs from `set` on gain `rows`, weighed by `scores`. Their first packs have been fetched.
void mix_in(uint set, Rows rows) {
  EACH_FOUR {
    const uvec2 at = kOwnsKeys ? uvec2(column(f), row()) : uvec2(row(), column(f));
    stage_floats(at.y / kTileDepth * kSlotWords, kTile, !kOwnsKeys, uvec2(at.x, at.y % kTileDepth),
                 scores[f]);
  }
  mix_slab(set, 0, rows);
  if (kSlabs > 1) mix_slab(set, 1, rows);
}

/// Multiplies each row of the slabs by its threads' `factor`.
void rescale(float factor) {
  if (thread() % 2 == 0) stash[kFactors + row()].x = bits_of(factor);
  barrier();
  EACH_TOTAL(const float own = as_float(stash[kFactors + row_of(i)].x); totals[1][i][j] *= own;
             if (kSlabs > 1) totals[2][i][j] *= own);
}

/// Scales and masks the scores.
void mask(uint head, uint first_query, uint first_key) {
  const uint query = first_query + row();
  EACH_FOUR {
    scores[f] *= args.scale;
    if (kHasMask) scores[f] += mask_at(head, query, first_key + column(f));
  }
  if (all_see(first_query, first_query + kTile, first_key + kTile)) return;
  EACH_FOUR scores[f] = mix(vec4(kLowest), scores[f], sees(query, first_key + column(f)));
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
  }
  total = total * factor + (sums.x + sums.y) + (sums.z + sums.w);
  top = own;
  rescale(factor);
}

void visit(uint head, uint first_query, uint first_key) {
  const uint query = first_query + row();
  const Rows queries = query_rows(0, head, first_query);
  const Rows grads = query_rows(1, head, first_query);
  const Rows keys = key_rows(0, head, first_key);
  const Rows values = key_rows(1, head, first_key);
  const vec3 statistics = kIsForward ? vec3(0) : statistics_of(head, query);

  compare(queries, keys);
  if (kAttended != kQueryGradient) fetch(1, kIsForward ? values : grads, false, 0, first_column(0));
  mask(head, first_query, first_key);
  if (kIsForward) {
    take_softmax();
    EACH_FOUR scores[f] *= dropout_at(head, query, first_key + column(f));
    mix_in(1, values);
    return;
  }
  EACH_FOUR {
    const vec4 factors = dropout_at(head, query, first_key + column(f));
    UNROLLED for (uint e = 0; e < 4; ++e) {
      const float weight = weight_of(scores[f][e], statistics.x, statistics.y);
      weights[f][e] = factors[e] == 0 ? -weight : weight;
      scores[f][e] = weight * factors[e];
    }
  }
  if (kOwnsKeys) mix_in(3, grads);
  compare(grads, values);
  fetch(1, kOwnsKeys ? queries : keys, false, 0, first_column(0));
  EACH_FOUR {
    if (kDrops) scores[f] *= mix(vec4(args.boost), vec4(0), lessThan(weights[f], vec4(0)));
    scores[f] = abs(weights[f]) * (scores[f] - statistics.z);
  }
  mix_in(1, kOwnsKeys ? queries : keys);
}

void store_slab(uint result, uint slab, float factor) {
  barrier();
  spill(1 + 2 * result + slab);
  const Rows rows = result_rows(result, work.own);
  const uint four = thread() % (kTile / 4);
  ROLLED for (uint r = thread() / (kTile / 4); r < kTile; r += kWorkgroupSize / (kTile / 4)) {
    store_four(rows, ivec2(r, first_column(slab) + 4 * four),
               uintBitsToFloat(stash[r * kScoresPitch + four]) * factor);
  }
}

void store_result(uint result, float factor) {
  store_slab(result, 0, factor);
  if (kSlabs > 1) store_slab(result, 1, factor);
}

void main() {
  find_work();
  clear(1);
  clear(2);
  clear(3);
  clear(4);
  ROLLED for (uint head = work.first_head; head < work.first_head + work.heads; ++head) {
    ROLLED for (uint other = work.begin; other < work.end; other += kTile) {
      visit(head, kOwnsKeys ? other : work.own, kOwnsKeys ? work.own : other);
    }
  }

  if (kIsForward) {
    total += subgroupShuffleXor(total, 1);
    barrier();
    rescale(total == 0 ? 0 : 1 / total);
    if (thread() % 2 == 0) store_totals(work.own + row(), top, total);
  }
  store_result(0, kIsForward ? 1 : args.scale);
  if (kOwnsKeys) store_result(1, 1);
}
