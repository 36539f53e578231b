#version 460
// attend_merge: weighs the mixtures that `attend` found in each piece of a query's keys by their
// shares of its softmax, in a fixed order.
//
// Work:      a thread has one element of the result.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "math/kernels/product/floats.glsl"

const int kSize = int(SIZE_OF(kType));
const float kLowest = uintBitsToFloat(kSign | kInfinity);

vec2 pair_of(uint piece, uint row) {
  return uintBitsToFloat(load(args.piece_totals + int64_t(piece * args.rows + row) * 8, 8).xy);
}

void main() {
  const uint own = workgroup() * kWorkgroupSize + gl_LocalInvocationIndex;
  const uint row = own / args.width;
  const uint column = own % args.width;
  if (row >= args.rows) return;

  float top = kLowest;
  for (uint piece = 0; piece < args.pieces; ++piece) top = max(top, pair_of(piece, row).x);
  if (top == kLowest) top = 0;
  float total = 0;
  float mixture = 0;
  for (uint piece = 0; piece < args.pieces; ++piece) {
    const vec2 pair = pair_of(piece, row);
    // The `min` keeps a driver from adding the pair first, where a huge mask would swallow one.
    const float share = exp(min(pair.x - top, 0) + pair.y);
    const int64_t at = int64_t(piece * args.rows + row) * args.width + column;
    total += share;
    mixture += share * as_float(load(args.mixtures + at * 4, 4).x);
  }

  const uint head = row / args.queries;
  const int64_t line = args.result.first + head / args.heads * args.result.batch_pitch +
                       head % args.heads * args.result.head_pitch +
                       row % args.queries * args.result.pitch;
  store(line + column * kSize, kSize, pack_floats(kType, vec4(total == 0 ? 0 : mixture / total)));
  if (column != 0) return;
  const vec2 pair = total == 0 ? vec2(0) : vec2(top, log(total));
  store(args.totals + int64_t(row) * 8, 8, floatBitsToUint(pair.xyxy));
}
