#version 460
// attend_fragments: attention and its gradients in cooperative matrices, on rows that fit in
// registers.
//
// Work:      a subgroup holds kUnitRows of the workgroup's own rows, their scores against the
//            kVisited rows at hand, and their results. The next rows are meanwhile on their way.
//            Which thread has which element of a fragment is unknown. So whatever depends on an
//            element's place is loaded as a fragment too.
// Shared:    a slot for each side; three statistics of each query; a strip for each subgroup.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "math/kernels/product/slot.glsl"
#include "math/kernels/product/attention.glsl"
#include "math/kernels/product/fragments.glsl"

// Each row of words has one more, which spreads a fragment over the banks.
const uint kRowPacks = kWidth / kPack;
const uint kSlotPitch = kRowPacks + 1;
const uint kSlotWords = kVisited * kSlotPitch;
const uint kLoads = (kVisited * kRowPacks + kWorkgroupSize - 1) / kWorkgroupSize;
/// A strip has room for a `Total` either way round, or for the weights.
const uint kStripPitch = kMostVisited / kPack + 1;
const uint kStripWords = (kUnitRows > kUnitColumns ? kUnitRows : kUnitColumns) * kStripPitch;
const uint kStatistics = 2 * kSlotWords;
const uint kStrips = kStatistics + 3 * kTile / 4;

shared uvec4 stash[kStrips + kTile / kUnitRows * kStripWords];

uvec4 packs[2][kLoads];
vec3 statistics;
LeftFragment own[2][kMostOwnFragments];
/// Of side 0 the scores and then the weights, and of side 1 their gradients.
Total scores[2][kMostFragments];
Total results[2][kMostResultFragments];

#define EACH_SIDE UNROLLED for (uint side = 0; side < 2; ++side)
#define EIGHT_FROM(n, i, count, action) \
  FOUR_FROM(n, i, count, action) FOUR_FROM(n + 4, i, count, action)
#define EACH_DEPTH(action) \
  EIGHT_FROM(0, k, kWidth / kUnitDepth, action) EIGHT_FROM(8, k, kWidth / kUnitDepth, action)
#define EACH_SCORE(action) EACH_INDEX(j, kVisited / kUnitColumns, action)
#define EACH_RESULT(action) EIGHT_FROM(0, j, kHeld / kUnitColumns, action)
#define EACH_ELEMENT UNROLLED for (int e = 0; e < tops.length(); ++e)

uint lane() { return gl_SubgroupInvocationID; }
uint own_row() { return gl_SubgroupID * kUnitRows; }
uint strip() { return kStrips + gl_SubgroupID * kStripWords; }

// lavapipe, as of 26.2, takes a subgroup's barrier for the workgroup's, and subgroups here pass
// different numbers of them. Its subgroups run in lockstep, and need none.
void order_strip() {
  if (kIsEmulated) memoryBarrierShared();
  if (!kIsEmulated) order_shared();
}

ivec2 own_pack(uint p) {
  const uint n = thread() + p * kWorkgroupSize;
  return ivec2(n / kRowPacks, n % kRowPacks * kPack);
}

bool has_pack(uint p) {
  return (p + 1) * kWorkgroupSize <= kVisited * kRowPacks || own_pack(p).x < kVisited;
}

void fetch(bool of_keys, uint sides, uint head, uint first) {
  EACH_SIDE {
    const Rows rows = of_keys ? key_rows(side, head, first) : query_rows(side, head, first);
    UNROLLED for (uint p = 0; p < kLoads; ++p) {
      if (side < sides && has_pack(p)) packs[side][p] = pack_at(rows, own_pack(p));
    }
  }
}

void stage(uint sides) {
  EACH_SIDE UNROLLED for (uint p = 0; p < kLoads; ++p) {
    const uvec2 at = own_pack(p);
    if (side < sides && has_pack(p))
      stash[side * kSlotWords + at.x * kSlotPitch + at.y / kPack] = packs[side][p];
  }
}

void stage_statistic(uint which, uint query, float x) {
  stash[kStatistics + (which * kTile + query) / 4][query % 4] = bits_of(x);
}

void stage_statistics() {
  if (thread() >= kTile) return;
  UNROLLED for (uint which = 0; which < 3; ++which) {
    stage_statistic(which, thread(), statistics[which]);
  }
}

/// For each element of the scores' fragment `j`, that of its query.
Total statistic(uint which, uint j) {
  Total each;
  const uint query = kOwnsKeys ? j * kUnitColumns : own_row();
  LOAD_FRAGMENT(each, kStatistics + (which * kTile + query) / 4, 0, kOwnsKeys);
  return each;
}

void load_own(uint side, uint row) {
  const uint word = side * kSlotWords + row * kSlotPitch;
  EACH_DEPTH(LOAD_FRAGMENT(own[side][k], word + k * kUnitDepth / kPack, kSlotPitch, true));
}

/// They pass through the slots.
void take_own_rows() {
  const uint sides = kIsForward ? 1 : 2;
  if (kAttended == kQueryGradient) statistics = statistics_of(work.head, work.own + thread());
  ROLLED for (uint first = 0; first < min(kTile, work.places - work.own); first += kVisited) {
    fetch(kOwnsKeys, sides, work.first_head, work.own + first);
    barrier();
    stage(sides);
    barrier();
    if (own_row() - first >= kVisited) continue;
    load_own(0, own_row() - first);
    if (!kIsForward) load_own(1, own_row() - first);
  }
  if (kAttended == kQueryGradient) stage_statistics();
}

/// Of a side's visited rows, from a row and a column on.
RightFragment visited_at(uint side, uint row, uint column, bool by_rows) {
  RightFragment each;
  LOAD_FRAGMENT(each, side * kSlotWords + row * kSlotPitch + column / kPack, kSlotPitch, by_rows);
  return each;
}

void compare(uint side) {
  const Total zero = Total(0);
  EACH_SCORE(scores[side][j] = zero);
  EACH_DEPTH(EACH_SCORE(scores[side][j] = coopMatMulAdd(
                            own[side][k], visited_at(side, j * kUnitColumns, k * kUnitDepth, false),
                            scores[side][j])));
}

/// The row and the column of a thread's four elements, among those from `n` on.
uvec2 four_at(uint n, uint columns) {
  return uvec2((n + 4 * lane()) / columns, (n + 4 * lane()) % columns);
}

// Of the scores at hand: the query's head, and the first query and key.
uint head;
uvec2 corner;

/// For the scores' fragment `j`, a term to add to each, or else dropout's factors.
Total at_places(bool terms, uint j) {
  const uint queries = kOwnsKeys ? kUnitColumns : kUnitRows;
  const uint keys = kOwnsKeys ? kUnitRows : kUnitColumns;
  const uvec2 first = corner + (kOwnsKeys ? uvec2(j * queries, 0) : uvec2(0, j * keys));
  order_strip();
  UNROLLED for (uint n = 0; n < queries * keys; n += 4 * kSubgroup) {
    const uvec2 at = four_at(n, keys);
    const uvec2 place = first + at;
    stash[strip() + at.x * (keys / 4 + 1) + at.y / 4] = floatBitsToUint(
        terms ? mix(vec4(kLowest), mask_at(head, place.x, place.y), sees(place.x, place.y))
              : dropout_at(head, place.x, place.y));
  }
  order_strip();
  Total each;
  LOAD_FRAGMENT(each, strip(), keys / 4 + 1, !kOwnsKeys);
  return each;
}

// A query's softmax so far is exp(top) times the sum of its row of `sums`. The first threads have a
// `top` each, and `tops` repeats it along the row.
float top = uintBitsToFloat((kSign | kInfinity) - 1);
Total tops;
Total sums;

void spill(Total x) {
  order_strip();
  STORE_FRAGMENT(x, strip(), kStripPitch);
  order_strip();
}

/// The sum or else the greatest of a row, for each of the first threads.
float across(Total x, bool adds) {
  spill(x);
  vec4 four = vec4(adds ? 0 : kLowest);
  UNROLLED for (uint w = 0; w < kUnitColumns / 4; ++w) {
    const vec4 next = uintBitsToFloat(stash[strip() + lane() % kUnitRows * kStripPitch + w]);
    four = adds ? four + next : max(four, next);
  }
  return adds ? (four.x + four.y) + (four.z + four.w)
              : max(max(four.x, four.y), max(four.z, four.w));
}

/// Takes up the first threads' `top`, and multiplies each row by its thread's `factor`.
void rescale(float factor) {
  if (lane() < kUnitRows) {
    stage_statistic(0, own_row() + lane(), top);
    stage_statistic(1, own_row() + lane(), factor);
  }
  order_strip();
  tops = statistic(0, 0);
  const Total factors = statistic(1, 0);
  sums = sums * factors;
  EACH_RESULT(results[0][j] = results[0][j] * factors);
}

void take_softmax() {
  // How far a score may pass its query's `top`. Weights stay within float16, also after dropout.
  const float slack = kDrops && args.boost > 256 ? 0 : 5;
  Total greatest = scores[0][0];
  bool rises = false;
  EACH_SCORE(EACH_ELEMENT greatest[e] = max(greatest[e], scores[0][j][e]));
  EACH_ELEMENT rises = rises || !(greatest[e] - tops[e] <= slack);
  if (subgroupBallot(rises) != uvec4(0)) {
    const float old = top;
    top = max(top, across(greatest, false));
    rescale(exp(old - top));
  }
  EACH_SCORE(EACH_ELEMENT scores[0][j][e] = exp(scores[0][j][e] - tops[e]);
             sums = sums + scores[0][j]);
}

void add_terms(uint j) {
  const Total terms = at_places(true, j);
  // A later key hides its NaN from a causal query, but one under a mask does not.
  EACH_ELEMENT scores[0][j][e] =
      mix(scores[0][j][e] + terms[e], kLowest, !kHasMask && terms[e] == kLowest);
}

Total log_totals;
Total overlaps;

void take_gradients(uint j) {
  if (kOwnsKeys || j == 0) {
    tops = statistic(0, j);
    log_totals = statistic(1, j);
    overlaps = statistic(2, j);
  }
  EACH_ELEMENT scores[0][j][e] = weight_of(scores[0][j][e], tops[e], log_totals[e]);
  const Total factors = kDrops ? at_places(false, j) : Total(1);
  scores[1][j] = scores[0][j] * (scores[1][j] * factors - overlaps);
  scores[0][j] = scores[0][j] * factors;
}

// Scores become weights by way of the threads, a pack at a time. An accumulator of another type
// could lay its elements out in another way, as on Intel's GPUs.
const uint kUnitPacks = kUnitRows * kUnitColumns / kPack;
uvec4 narrowed[kMostFragments][(kUnitPacks + kSubgroup - 1) / kSubgroup];

#define EACH_PACK                           \
  UNROLLED for (uint n = 0; n < kUnitPacks; \
                n += kSubgroup) if (kUnitPacks >= kSubgroup || lane() < kUnitPacks)

/// For the thread's pack among those from `n` on, if each takes so many `words`.
uint word_of(uint n, uint words) {
  return strip() + (n + lane()) % kUnitRows * kStripPitch + (n + lane()) / kUnitRows * words;
}

void narrow_scores(uint side, uint j) {
  spill(scores[side][j]);
  EACH_PACK {
    const vec4 low = uintBitsToFloat(stash[word_of(n, 2)]);
    const vec4 high = uintBitsToFloat(stash[word_of(n, 2) + 1]);
    narrowed[j][n / kSubgroup] = uvec4(narrow_factors(low.xy), narrow_factors(low.zw),
                                       narrow_factors(high.xy), narrow_factors(high.zw));
  }
}

/// A result gains the rows of the other side, weighed by the scores of `side`.
void mix_in(uint result, uint side) {
  EACH_SCORE(narrow_scores(side, j));
  order_strip();
  EACH_SCORE(EACH_PACK stash[word_of(n, 1) + j * kUnitColumns / kPack] =
                 narrowed[j][n / kSubgroup]);
  order_strip();
  UNROLLED for (uint k = 0; k < kVisited; k += kUnitDepth) {
    LeftFragment weights;
    LOAD_FRAGMENT(weights, strip() + k / kPack, kStripPitch, true);
    EACH_RESULT(results[result][j] = coopMatMulAdd(
                    weights, visited_at(1 - side, k, work.part * kHeld + j * kUnitColumns, true),
                    results[result][j]));
  }
}

void visit(uint first) {
  const uint first_own = work.own + own_row();
  const uvec2 firsts = uvec2(first_own, first);
  const uvec2 ends = uvec2(min(first_own + kUnitRows, work.places), first + kVisited);
  const uvec2 end = kOwnsKeys ? ends.yx : ends;
  corner = kOwnsKeys ? firsts.yx : firsts;
  if (first_own >= work.places || (args.is_causal && corner.y >= end.x)) return;

  compare(0);
  EACH_SCORE(scores[0][j] = scores[0][j] * args.scale);
  if (kHasMask || !all_see(corner.x, end.x, end.y)) {
    EACH_SCORE(add_terms(j));
  }
  if (kIsForward) {
    take_softmax();
    EACH_SCORE(if (kDrops) scores[0][j] = scores[0][j] * at_places(false, j));
    mix_in(0, 0);
    return;
  }
  compare(1);
  EACH_SCORE(take_gradients(j));
  mix_in(0, 1);
  if (kOwnsKeys) mix_in(1, 0);
}

/// From a head of the query and a row on.
void fetch_visited(uvec2 from) {
  fetch(!kOwnsKeys, 2, from.x, from.y);
  if (kOwnsKeys && thread() < kVisited) statistics = statistics_of(from.x, from.y + thread());
}

void store_result(uint result, float factor) {
  const Rows rows = result_rows(result, work.own + own_row());
  ROLLED for (uint first = 0; first < kHeld; first += kUnitColumns) {
    EACH_RESULT(if (j * kUnitColumns == first) spill(results[result][j]));
    UNROLLED for (uint n = 0; n < kUnitRows * kUnitColumns; n += 4 * kSubgroup) {
      const uvec2 at = four_at(n, kUnitColumns);
      store_four(rows, ivec2(at.x, work.part * kHeld + first + at.y),
                 uintBitsToFloat(stash[strip() + at.x * kStripPitch + at.y / 4]) * factor);
    }
  }
}

void main() {
  find_work();
  take_own_rows();
  tops = Total(top);
  sums = Total(0);
  EACH_RESULT(results[0][j] = sums; results[1][j] = sums);

  const uint end_head = work.first_head + (work.begin < work.end ? work.heads : 0);
  uvec2 next = uvec2(work.first_head, work.begin);
  fetch_visited(next);
  ROLLED while (next.x < end_head) {
    barrier();
    stage(2);
    if (kOwnsKeys) stage_statistics();
    barrier();
    const uvec2 now = next;
    next =
        now.y + kVisited < work.end ? uvec2(now.x, now.y + kVisited) : uvec2(now.x + 1, work.begin);
    if (next.x < end_head) fetch_visited(next);
    head = now.x;
    visit(now.y);
  }

  if (work.own + own_row() >= work.places) return;
  if (kIsForward) {
    const float total = across(sums, true);
    rescale(total == 0 ? 0 : 1 / total);
    if (lane() < kUnitRows) store_totals(work.own + own_row() + lane(), top, total);
  }
  store_result(0, kIsForward ? 1 : args.scale);
  if (kOwnsKeys) store_result(1, 1);
}
