#version 460
// sort_lanes: sorts the lanes that fit in shared memory, or finds the first few of longer ones.
//
// Work:      a bitonic network on (key, position), which no two entries share, so the sort is
//            stable. A thread takes three of the network's stages at once, in registers.
//            To select, a workgroup sorts each thread's first entry. The `kept`th of those is a
//            bound that only `kept` threads have entries within, and it then sorts just those
//            entries.
// Requires:  to select, `kept` is at most the threads, and `kept` threads' entries fit.
// Otherwise: sort_keys.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"
#include "math/kernels/sort/keys.glsl"

const uint kKeys = 1u << kKeysLog2;
const uint kRoom = kWorkgroupSize * kKeys;
const uint kLoads = 4;

// An entry's words, from the lowest: its position in its part, and then its key. With a key of up
// to 16 bits, one word holds both.
#define Entry uvec3
const uint kWords = kSize / 4 + 1;
const Entry kLast = Entry(~0u, kWords > 1 ? ~0u : 0u, kWords > 2 ? ~0u : 0u);
const uint kPairRoom = kWords > 1 ? kRoom : 1;
const uint kSingleRoom = kWords != 2 ? kRoom : 1;

shared uvec2 pairs[kPairRoom];
shared uint singles[kSingleRoom];

uint position_of(Entry entry) { return kWords == 1 ? entry.x & 0xffff : entry.x; }

bool is_before(Entry a, Entry b) {
  if (kWords == 1) return a.x < b.x;
  return a.z != b.z ? a.z < b.z : packUint2x32(a.xy) < packUint2x32(b.xy);
}

// Spreads over the banks the places that neighbouring threads take at each stage.
uint swizzled(uint i) { return i ^ i >> kKeysLog2 & (kWords == 1 ? 31 : 15); }

Entry get(uint i) {
  if (kWords == 1) return Entry(singles[swizzled(i)], 0, 0);
  return Entry(pairs[swizzled(i)], kWords == 3 ? singles[swizzled(i)] : 0);
}

void put(uint i, Entry entry) {
  if (kWords > 1) pairs[swizzled(i)] = entry.xy;
  if (kWords != 2) singles[swizzled(i)] = kWords == 1 ? entry.x : entry.z;
}

void order(inout Entry a, inout Entry b) {
  const bool swaps = is_before(b, a);
  const Entry first = kWords == 1 ? min(a, b) : (swaps ? b : a);
  b = kWords == 1 ? max(a, b) : (swaps ? a : b);
  a = first;
}

void order_pairs(inout Entry e[kKeys], uint apart) {
  UNROLLED for (uint n = 0; n < kKeys / 2; ++n)
      order(e[n + (n & -apart)], e[n + (n & -apart) + apart]);
}

void sort_four(inout Entry a, inout Entry b, inout Entry c, inout Entry d) {
  order(a, b);
  order(c, d);
  order(a, c);
  order(b, d);
  order(b, c);
}

void make_bitonic(inout Entry e[kKeys]) {
  sort_four(e[0], e[1], e[2], e[3]);
  sort_four(e[7], e[6], e[5], e[4]);
}

// Sorts each run of 2^log2 among the first `count` places. A run has at least kKeys.
void sort_runs(uint log2, uint count) {
  const uint own = gl_LocalInvocationIndex;
  ROLLED for (uint level = kKeysLog2; level <= log2; ++level) {
    ROLLED for (int top = int(level); top > 0; top -= kKeysLog2) {
      barrier();
      if (own * kKeys >= count) continue;
      // The thread's places differ in the bits from `low` on.
      const uint low = uint(max(top - kKeysLog2, 0));
      const uint first = own >> low << low + kKeysLog2 | own & (1u << low) - 1;
      // Every other run descends, which is to say that its complements ascend.
      const Entry flip = level == log2 || (first >> level & 1) == 0 ? Entry(0) : kLast;
      Entry entries[kKeys];
      UNROLLED for (uint k = 0; k < kKeys; ++k) entries[k] = get(first | k << low) ^ flip;
      if (level == kKeysLog2) make_bitonic(entries);
      if (top > 2) order_pairs(entries, 4);
      if (top > 1) order_pairs(entries, 2);
      order_pairs(entries, 1);
      UNROLLED for (uint k = 0; k < kKeys; ++k) put(first | k << low, entries[k] ^ flip);
    }
  }
  barrier();
}

int64_t address_of(i64vec4 at, uint operand, uint i) {
  return at[operand] + narrowed(int64_t(i) * args.pitch[operand]);
}

// Entry `i` of the part from `begin` on. Those past its `size` are last.
Entry load_entry(i64vec4 at, uint begin, uint i, uint size) {
  const uvec2 key =
      key_of(load(address_of(at, kInput, begin + min(i, size - 1)), kSize)) ^ flips(args.descends);
  return i >= size ? kLast : (kWords == 1 ? Entry(key.x << 16 | i, 0, 0) : Entry(i, key));
}

void deliver(i64vec4 at, uint place, uint i, uvec4 element) {
  store(address_of(at, kOut, place), kSize, element);
  store(address_of(at, kOutPositions, place), 8,
        args.has_positions ? load(address_of(at, kInPositions, i), 8) : pack_of(i));
}

void sort_whole_lanes() {
  // A thread keeps to one lane.
  const uint threads_log2 = args.room_log2 - kKeysLog2;
  const uint slot = gl_LocalInvocationIndex >> threads_log2;
  const uint own = gl_LocalInvocationIndex - (slot << threads_log2);
  const uint lane = workgroup() * (kRoom >> args.room_log2) + slot;
  const i64vec4 at = locate(min(lane, walk.count - 1));
  UNROLLED for (uint k = 0; k < kKeys; ++k) {
    const uint i = k << threads_log2 | own;
    put(slot << args.room_log2 | i, load_entry(at, 0, i, args.extent));
  }
  sort_runs(args.room_log2, kRoom);
  if (lane >= walk.count) return;
  // The element is read again, since its key has lost the sign of a zero and the payload of a NaN.
  uvec4 elements[kKeys];
  uint positions[kKeys];
  UNROLLED for (uint k = 0; k < kKeys; ++k) {
    const uint i = k << threads_log2 | own;
    if (i >= args.kept) continue;
    positions[k] = position_of(get(slot << args.room_log2 | i));
    elements[k] = load(address_of(at, kInput, positions[k]), kSize);
  }
  UNROLLED for (uint k = 0; k < kKeys; ++k) {
    const uint i = k << threads_log2 | own;
    if (i < args.kept) deliver(at, i, positions[k], elements[k]);
  }
}

shared uint candidates;

void select_in_part() {
  const uint own = gl_LocalInvocationIndex;
  const uint lane = workgroup() / args.parts;
  const uint part = workgroup() - lane * args.parts;
  const i64vec4 at = locate(lane);
  const uint begin = part * args.part_size;
  const uint end = min(args.part_size, args.extent - begin);

  Entry best = kLast;
  ROLLED for (uint first = own; first < end; first += kLoads * kWorkgroupSize) {
    UNROLLED for (uint u = 0; u < kLoads; ++u) {
      const Entry entry = load_entry(at, begin, first + u * kWorkgroupSize, end);
      if (is_before(entry, best)) best = entry;
    }
  }
  put(own, best);
  if (own == 0) candidates = 0;
  sort_runs(findMSB(kWorkgroupSize), kWorkgroupSize);
  const Entry bound = get(args.kept - 1);
  barrier();

  ROLLED for (uint first = own; first < end && !is_before(bound, best);
              first += kLoads * kWorkgroupSize) {
    Entry entries[kLoads];
    UNROLLED for (uint u = 0; u < kLoads; ++u) entries[u] =
        load_entry(at, begin, first + u * kWorkgroupSize, end);
    UNROLLED for (uint u = 0; u < kLoads; ++u) {
      if (entries[u].x != ~0u && !is_before(bound, entries[u]))
        put(atomicAdd(candidates, 1), entries[u]);
    }
  }
  barrier();
  const uint count = candidates;
  const uint log2 = findMSB(max(count, kKeys) - 1) + 1;
  for (uint i = count + own; i < 1u << log2; i += kWorkgroupSize) put(i, kLast);
  sort_runs(log2, 1u << log2);
  if (own >= min(count, args.kept)) return;
  const uint i = begin + position_of(get(own));
  deliver(at, part * args.kept + own, i, load(address_of(at, kInput, i), kSize));
}

void main() { kSelects ? select_in_part() : sort_whole_lanes(); }
