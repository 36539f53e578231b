#version 460
// resample: any pooling or upsampling, either way.
//
// Work:      a thread writes one place of kCount channels, which share its windows and weights. In
//            the backward pass it collects from every output that the place counts in.
// Result:    repeatable. A maximum is the first one, or the last NaN.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"
#include "math/kernels/resample/filters.glsl"

const uint kSize = SIZE_OF(kType);

// The walk's offsets, and the thread's channels that exist.
i64vec4 at;
Part channels;

Number results[kCount];
int winners[kCount];

// Of channel `c`. One that does not exist repeats the last.
int64_t channel_offset(int64_t first, int64_t stride, uint c) {
  return first + (kInWords ? int64_t(c) : narrowed(min(int(c), channels.end - 1) * stride));
}

// Adds the source at `place` with that weight, or has it compete as the input `position`.
void take(ivec3 place, Number weight, int position) {
  int64_t offset = 0;
  UNROLLED for (uint d = 0; d < kDimensions; ++d) offset += place[d] * args.axes[d].stride;
  offset = at[kInput] + narrowed(offset);
  const uvec4 word = kInWords ? load(args.source + offset * kSize, kSize * kCount) : uvec4(0);
  UNROLLED for (uint c = 0; c < kCount; ++c) {
    const int64_t own = channel_offset(offset, args.source_stride, c);
    const Number x = number_of(
        kType, kInWords ? element(word, kSize, c) : load(args.source + own * kSize, kSize));
    if (kPicks && !kBackward) {
      results[c] = x;
    } else if (!kSeeks) {
      results[c] += weight * x;
    } else if (kBackward) {
      results[c] += int(load(args.positions + own * 8, 4).x) == position ? x : 0;
    } else if (x > results[c] || isnan(x)) {
      results[c] = x;
      winners[c] = position;
    }
  }
}

int position_of(ivec3 place) {
  return place.x + args.axes[0].inputs * (place.y + args.axes[1].inputs * place.z);
}

Taps taps_along(uint d, int o) {
  return d < kDimensions ? taps_of(args.axes[d], o) : Taps(0, 1, 0, 1);
}

Number divisor_of(Taps x, Taps y, Taps z) {
  return args.divisor != 0 ? Number(args.divisor) : x.total * y.total * z.total;
}

Number weight_along(uint d, Taps taps, int i) {
  return d < kDimensions ? weight_of(args.axes[d], taps, i) : 1;
}

// The taps along `d`, in a loop that unrolls where their number is fixed.
#define EACH_TAP(d, taps, i)                                                                   \
  for (int n = 0, i = taps.first;                                                              \
       d >= kDimensions || kPicks ? n < 1                                                      \
                                  : (kPools || kAntialiases ? i < taps.end : n < 2 * kRadius); \
       ++n, i += tap_step(args.axes[d]))

void forward(ivec3 place) {
  const Taps x = taps_along(0, place.x);
  const Taps y = taps_along(1, place.y);
  const Taps z = taps_along(2, place.z);
  const ivec3 last = ivec3(args.axes[0].inputs, args.axes[1].inputs, args.axes[2].inputs) - 1;
  UNROLLED for (uint c = 0; c < kCount; ++c) winners[c] =
      position_of(ivec3(x.first, y.first, z.first));
  EACH_TAP(2, z, k) {
    EACH_TAP(1, y, j) {
      const Number outer = weight_along(2, z, k) * weight_along(1, y, j);
      EACH_TAP(0, x, i) {
        const ivec3 tap = kPools || kPicks ? ivec3(i, j, k) : clamp(ivec3(i, j, k), ivec3(0), last);
        take(tap, outer * weight_along(0, x, i), position_of(tap));
      }
    }
  }
  if (!kPools || kSeeks) return;
  const Number divisor = divisor_of(x, y, z);
  UNROLLED for (uint c = 0; c < kCount; ++c) results[c] =
      divisor == 0 ? 0 : divide(results[c], divisor);
}

ivec2 users_along(uint d, int i) {
  return d < kDimensions ? users_of(args.axes[d], i) : ivec2(0, 1);
}

// Only an interpolation has users that its place counts less than fully in.
Number share_along(uint d, Taps taps, int i) {
  return d < kDimensions && !kPools && !kPicks ? share_of(args.axes[d], taps, i) : 1;
}

void backward(ivec3 place) {
  const ivec2 xs = users_along(0, place.x);
  const ivec2 ys = users_along(1, place.y);
  const ivec2 zs = users_along(2, place.z);
  for (int k = zs.x; k < zs.y; ++k) {
    const Taps z = taps_along(2, k);
    for (int j = ys.x; j < ys.y; ++j) {
      const Taps y = taps_along(1, j);
      const Number outer = share_along(2, z, place.z) * share_along(1, y, place.y);
      for (int i = xs.x; i < xs.y; ++i) {
        const Taps x = taps_along(0, i);
        const Number weight =
            kPools ? quotient_of(1, divisor_of(x, y, z)) : outer * share_along(0, x, place.x);
        take(ivec3(i, j, k), weight, position_of(place));
      }
    }
  }
}

void main() {
  if (own_step(0, 1) >= walk.count) return;
  at = locate(own_step(0, 1));
  channels = Part(0, args.channels - int(at[kChannel]));
  ivec3 place = ivec3(0);
  uint rest = uint(at[kPlace]);
  UNROLLED for (uint d = 0; d < kDimensions; ++d) {
    const uint extent = uint(kBackward ? args.axes[d].inputs : args.axes[d].outputs);
    const uint slower = d + 1 < kDimensions ? rest / extent : 0;
    place[d] = int(rest - slower * extent);
    rest = slower;
  }
  UNROLLED for (uint c = 0; c < kCount; ++c) results[c] = kSeeks && !kBackward ? -kInf : 0;
  kBackward ? backward(place) : forward(place);

  uvec4 word = uvec4(0);
  UNROLLED for (uint c = 0; c < kCount; ++c) {
    const int64_t own = channel_offset(at[kOut], args.written_stride, c);
    if (kInWords) insert(word, kSize, c, rounded_to(kType, results[c]));
    if (!kInWords && !has(channels, c)) continue;
    if (!kInWords) store(args.written + own * kSize, kSize, rounded_to(kType, results[c]));
    if (!kSeeks || kBackward || args.positions == 0) continue;
    // Packed positions leave two at a time.
    if (!kInWords) store(args.positions + own * 8, 8, pack_of(uint(winners[c])));
    if (kInWords && c % 2 == 1) {
      store(args.positions + own * 8 - 8, 16, uvec4(winners[c & ~1u], 0, winners[c], 0));
    }
  }
  if (kInWords) store(args.written + at[kOut] * kSize, kSize * kCount, word);
}
