#version 460
// sort_keys: the steps around a radix sort of long lanes.
//
// Work:      members count through all the lanes' entries. They are sorted stably by their keys'
//            low words, by any high words and by their lanes, and a stage gives them each of those.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"
#include "backend/vulkan/kernels/groups/members.glsl"
#include "math/kernels/sort/keys.glsl"

void main() {
  const uint own = own_step(0, 1);
  if (own >= args.count) return;
  const uvec2 member = kStage == kLowKeys ? uvec2(0, own) : load_member(args.members, own);
  const uint lane = quotient(member.y, args.lane);
  const uint first = lane * args.extent;
  if (kStage == kDeliver && own - first >= args.kept) return;

  const i64vec4 at = locate(lane);
  uvec4 bits = uvec4(0);
  // Where members still have their keys, most elements need not be fetched from all over memory.
  const bool has_key = kStage == kDeliver && kSize <= 4 && walk.count == 1;
  if (kStage != kLaneKeys && !(has_key && element_of(member.x ^ flips(args.descends).x, bits.x))) {
    bits = load(at[kInput] + (member.y - first) * args.pitch[kInput], kSize);
  }
  if (kStage == kDeliver) {
    store(at[kOut] + (own - first) * args.pitch[kOut], kSize, bits);
    store(at[kOutPositions] + (own - first) * args.pitch[kOutPositions], 8,
          pack_of(member.y - first));
  } else {
    const uvec2 key = key_of(bits) ^ flips(args.descends);
    store_member(args.members, own, uvec2(kStage == kLaneKeys ? lane : key[kStage % 2], member.y));
  }
}
