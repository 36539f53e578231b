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
const uint kHighRoom = kSize == 8 ? kRoom : 1;
const uint kLoads = 4;

// The position, and then the key's words from the low one.
#define Entry uvec3
const Entry kLast = Entry(~0u, ~0u, kSize == 8 ? ~0u : 0u);

shared uvec2 low_words[kRoom];
shared uint high_words[kHighRoom];

bool is_before(Entry a, Entry b) {
  return a.z != b.z ? a.z < b.z : packUint2x32(a.xy) < packUint2x32(b.xy);
}

// Spreads over the banks the places that neighbouring threads take at each stage.
uint swizzled(uint i) { return i ^ i >> kKeysLog2 & 15; }

Entry get(uint i) {
  return Entry(low_words[swizzled(i)], kSize == 8 ? high_words[swizzled(i)] : 0);
}

void put(uint i, Entry entry) {
  low_words[swizzled(i)] = entry.xy;
  if (kSize == 8) high_words[swizzled(i)] = entry.z;
}

void order(inout Entry a, inout Entry b, bool ascends) {
  const bool swaps = is_before(b, a) == ascends;
  const Entry first = swaps ? b : a;
  b = swaps ? a : b;
  a = first;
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
      const bool ascends = level == log2 || (first >> level & 1) == 0;
      Entry entries[kKeys];
      UNROLLED for (uint k = 0; k < kKeys; ++k) entries[k] = get(first | k << low);
      if (level == kKeysLog2) {
        UNROLLED for (uint size = 2; size < kKeys; size *= 2) {
          UNROLLED for (uint apart = size / 2; apart > 0; apart /= 2) {
            UNROLLED for (uint k = 0; k < kKeys; ++k) {
              if ((k & apart) == 0) order(entries[k], entries[k | apart], (k & size) == 0);
            }
          }
        }
      }
      UNROLLED for (int bit = kKeysLog2 - 1; bit >= 0; --bit) {
        if (bit >= top) continue;
        UNROLLED for (uint k = 0; k < kKeys; ++k) {
          if ((k >> bit & 1) == 0) order(entries[k], entries[k | 1u << bit], ascends);
        }
      }
      UNROLLED for (uint k = 0; k < kKeys; ++k) put(first | k << low, entries[k]);
    }
  }
  barrier();
}

int64_t address_of(i64vec4 at, uint operand, uint i) {
  return at[operand] + narrowed(int64_t(i) * args.pitch[operand]);
}

// Those from `end` on are last.
Entry load_entry(i64vec4 at, uint i, uint end) {
  const uvec4 bits = load(address_of(at, kInput, min(i, end - 1)), kSize);
  return i < end ? Entry(i, unpackUint2x32(sort_key_of(bits, args.descends))) : kLast;
}

// The element is read again, since its key has lost the sign of a zero and the payload of a NaN.
void deliver(i64vec4 at, uint place, uint i) {
  store(address_of(at, kOut, place), kSize, load(address_of(at, kInput, i), kSize));
  store(address_of(at, kOutPositions, place), 8,
        args.has_positions ? load(address_of(at, kInPositions, i), 8) : pack_of(i));
}

void sort_whole_lanes() {
  const uint first_lane = workgroup() * (kRoom >> args.room_log2);
  const uint mask = (1u << args.room_log2) - 1;
  UNROLLED for (uint k = 0; k < kKeys; ++k) {
    const uint i = k * kWorkgroupSize + gl_LocalInvocationIndex;
    put(i, load_entry(locate(min(first_lane + (i >> args.room_log2), walk.count - 1)), i & mask,
                      args.extent));
  }
  sort_runs(args.room_log2, kRoom);
  UNROLLED for (uint k = 0; k < kKeys; ++k) {
    const uint i = k * kWorkgroupSize + gl_LocalInvocationIndex;
    const uint lane = first_lane + (i >> args.room_log2);
    if (lane < walk.count && (i & mask) < args.kept) deliver(locate(lane), i & mask, get(i).x);
  }
}

shared uint candidates;

void select_in_part() {
  const uint own = gl_LocalInvocationIndex;
  const uint lane = workgroup() / args.parts;
  const uint part = workgroup() - lane * args.parts;
  const i64vec4 at = locate(lane);
  const uint begin = part * args.part_size + own;
  const uint end = min((part + 1) * args.part_size, args.extent);

  Entry best = kLast;
  ROLLED for (uint first = begin; first < end; first += kLoads * kWorkgroupSize) {
    UNROLLED for (uint u = 0; u < kLoads; ++u) {
      const Entry entry = load_entry(at, first + u * kWorkgroupSize, end);
      if (is_before(entry, best)) best = entry;
    }
  }
  put(own, best);
  if (own == 0) candidates = 0;
  sort_runs(findMSB(kWorkgroupSize), kWorkgroupSize);
  const Entry bound = get(args.kept - 1);
  barrier();

  ROLLED for (uint first = begin; first < end && !is_before(bound, best);
              first += kLoads * kWorkgroupSize) {
    Entry entries[kLoads];
    UNROLLED for (uint u = 0; u < kLoads; ++u) entries[u] =
        load_entry(at, first + u * kWorkgroupSize, end);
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
  if (own < min(count, args.kept)) deliver(at, part * args.kept + own, get(own).x);
}

void main() { kSelects ? select_in_part() : sort_whole_lanes(); }
