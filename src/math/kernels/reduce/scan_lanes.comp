#version 460
// scan_lanes: running folds along one axis, on any layout.
//
// Work:      a team takes a part of a lane, a tile at a time. Each member has kUnroll packs in a
//            row, and needs only the total of all that lies before them.
//            No workgroup may wait for another. So if a lane has several parts, one launch finds
//            their totals, a second scans those, and a third starts each part from there.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"
#include "math/kernels/reduce/teamwork.glsl"

const uint kSize = SIZE_OF(kInType);
const bool kScansStates = kInType >= kBits8;
const uint kHeld = kCount * kUnroll;

i64vec4 at;

int64_t address_of(uint operand, int column) {
  return at[operand] + narrowed(column * args.pitch[operand]);
}

Part part_from(int column) { return Part(-column, int(args.extent) - column); }

void load_states(int first, out State states[kHeld]) {
  uvec4 packs[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const int column = first + int(u * kCount);
    const int64_t address = address_of(kInput, column);
    if (column >= int(args.extent)) continue;
    if (kScansStates) states[u] = load_state(address, args.tally_distance);
    if (!kScansStates) packs[u] = load(address, kSize * kCount);
  }
  UNROLLED for (uint h = 0; h < kHeld; ++h) {
    const uint column = uint(first) + h;
    if (!kScansStates) {
      states[h] = State(widened(kType, element(packs[h / kCount], kSize, h % kCount)), column);
    }
    if (column >= args.extent) states[h] = neutral();
  }
}

void store_states(int first, State before, State states[kHeld]) {
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const int column = first + int(u * kCount);
    uvec4 pack = uvec4(0);
    UNROLLED for (uint e = 0; e < kCount; ++e) {
      const State state = merged(before, states[u * kCount + e]);
      if (!has(part_from(column), e)) continue;
      if (kScansStates) store_state(address_of(kOut, column), args.tally_distance, state);
      if (!kScansStates) insert(pack, kSize, e, rounded(kType, state.value));
      if (kLocates && args.has_second) {
        store(address_of(kSecondOut, column + int(e)), 8, pack_of(state.tally));
      }
    }
    if (!kScansStates) store_part(address_of(kOut, column), kSize, kCount, pack, part_from(column));
  }
}

void main() {
  const uint block = workgroup() / args.parts;
  // The totals are found last to first, so the cache holds what the third launch starts with.
  const uint part =
      kTotalsOnly ? args.parts - 1 - workgroup() % args.parts : workgroup() % args.parts;
  const bool has_lane = team_of(block) < walk.count;
  at = locate(min(team_of(block), walk.count - 1));
  const int64_t total_at = at[kCarries] + part * args.pitch[kCarries];
  State carry = neutral();
  if (!kTotalsOnly && part > 0) {
    carry = load_state(total_at - args.pitch[kCarries], args.tally_distance);
  }

  const int lead = kRagged ? misalignment(at[kInput], kSize, kCount) : 0;
  ROLLED for (uint tile = part * args.part_tiles; tile < (part + 1) * args.part_tiles; ++tile) {
    const int first = int((tile * members() + member()) * kHeld) - lead;
    State states[kHeld];
    load_states(has_lane ? first : int(args.extent), states);
    UNROLLED for (uint h = 1; h < kHeld; ++h) states[h] = merged(states[h - 1], states[h]);
    const State before = team_prefix(states[kHeld - 1], carry);
    if (!kTotalsOnly && has_lane) store_states(first, before, states);
  }
  if (kTotalsOnly && has_lane && member() == 0) store_state(total_at, args.tally_distance, carry);
}
