#version 460
// sort_keys: the steps around a radix sort of long lanes.
//
// Work:      members count through all the lanes' entries. They are sorted stably by their keys'
// low
//            words, by any high words and by their lanes, and a stage gives them each of those.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"
#include "backend/vulkan/kernels/groups/members.glsl"
#include "math/kernels/sort/keys.glsl"

void main() {
  const uint own = own_step(0, 1);
  if (own >= args.count) return;
  const uint entry = kStage == kLowKeys ? own : load_member(args.members, own).y;
  const uint lane = quotient(entry, args.lane);
  const uint first = lane * args.extent;
  if (kStage == kDeliver && own - first >= args.kept) return;

  const i64vec4 at = locate(lane);
  uvec4 bits = uvec4(0);
  if (kStage != kLaneKeys) bits = load(at[kInput] + (entry - first) * args.pitch[kInput], kSize);
  if (kStage == kDeliver) {
    store(at[kOut] + (own - first) * args.pitch[kOut], kSize, bits);
    store(at[kOutPositions] + (own - first) * args.pitch[kOutPositions], 8, pack_of(entry - first));
  } else {
    const uvec2 key = unpackUint2x32(sort_key_of(bits, args.descends));
    store_member(args.members, own, uvec2(kStage == kLaneKeys ? lane : key[kStage % 2], entry));
  }
}
