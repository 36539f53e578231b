// Along one dimension: the inputs that an output is made from, their weights, and the reverse.
#include "math/kernels/functions/complex.glsl"

const bool kSeeks = kFilterKind <= kAdaptiveMaxPool;
const bool kPools = kFilterKind <= kAdaptiveAveragePool;
const bool kAdapts = kFilterKind == kAdaptiveMaxPool || kFilterKind == kAdaptiveAveragePool;
const bool kPicks = kFilterKind == kNearest || kFilterKind == kNearestExact;
const bool kAntialiases = kFilterKind >= kAntialiasedLinear;
const bool kIsCubic = kFilterKind == kCubic || kFilterKind == kAntialiasedCubic;
// How far an interpolation reaches to either side, in inputs.
const int kRadius = kIsCubic ? 2 : 1;

/// An output's inputs, from `first` up to `end`. Those of an interpolation may lie past an edge,
/// and then stand for it.
struct Taps {
  int first;
  int end;
  /// Where the output lies among the inputs.
  Number centre;
  /// What the weights sum to, or for an average its share of the divisor.
  Number total;
};

Number scale_of(FilterAxis axis) { return as_number(axis.scale); }
int tap_step(FilterAxis axis) { return kFilterKind == kMaxPool ? axis.dilation : 1; }
/// An antialiased filter widens as it shrinks an image.
Number stretch_of(FilterAxis axis) { return kAntialiases ? max(scale_of(axis), 1) : 1; }

/// For `a` that is not negative.
int ceil_quotient(int a, int b) { return int((uint(a) + uint(b) - 1) / uint(b)); }

Number weight_of(FilterAxis axis, Taps taps, int i) {
  if (kPools || kPicks) return 1;
  Number x = abs(i - taps.centre);
  if (kAntialiases) x = quotient_of(x, stretch_of(axis));
  Number weight = max(1 - x, 0);
  if (kIsCubic) {
    // Keys' cubic, with PyTorch's parameters.
    const Number a = kAntialiases ? -0.5 : -0.75;
    weight =
        x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : (x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0);
  }
  return kAntialiases ? quotient_of(weight, taps.total) : weight;
}

Taps pool_taps(FilterAxis axis, int o) {
  if (kAdapts) {
    const int first = int(uint(o * axis.inputs) / uint(axis.outputs));
    const int end = ceil_quotient((o + 1) * axis.inputs, axis.outputs);
    return Taps(first, end, 0, end - first);
  }
  const int start = o * axis.step - axis.padding;
  const int stop = start + (axis.size - 1) * tap_step(axis) + 1;
  int first = max(start, 0);
  if (tap_step(axis) != 1)
    first = start + ceil_quotient(first - start, axis.dilation) * axis.dilation;
  const int end = min(stop, axis.inputs);
  const int counted =
      args.counts_padding ? min(stop, axis.inputs + axis.padding) - start : end - first;
  return Taps(first, end, 0, counted);
}

Number offset_of_centres() {
  return kAntialiases || (kFilterKind != kNearest && !args.aligns_corners) ? 0.5 : 0;
}

Taps taps_of(FilterAxis axis, int o) {
  if (kPools) return pool_taps(axis, o);

  // Rounded as PyTorch rounds it, or a tap could differ.
  precise Number centre = scale_of(axis) * (o + offset_of_centres());
  if (kPicks) {
    const int i = min(int(centre), axis.inputs - 1);
    return Taps(i, i + 1, 0, 1);
  }
  if (kAntialiases) {
    const Number reach = kRadius * stretch_of(axis);
    Taps taps = Taps(max(int(centre - reach + 0.5), 0), min(int(centre + reach + 0.5), axis.inputs),
                     centre - 0.5, 1);
    Number total = 0;
    for (int i = taps.first; i < taps.end; ++i) total += weight_of(axis, taps, i);
    taps.total = total != 0 ? total : 1;
    return taps;
  }
  centre -= offset_of_centres();
  if (!kIsCubic) centre = clamp(centre, 0, axis.inputs - 1);
  const int below = min(int(round_down(centre)), axis.inputs - 1);
  return Taps(below + 1 - kRadius, below + 1 + kRadius, min(centre, below + 1), 1);
}

/// What input `i` counts for in an output.
Number share_of(FilterAxis axis, Taps taps, int i) {
  if (kFilterKind != kLinear && kFilterKind != kCubic) {
    return i >= taps.first && i < taps.end ? weight_of(axis, taps, i) : 0;
  }
  Number share = 0;
  UNROLLED for (int t = 0; t < 2 * kRadius; ++t) {
    const int tap = taps.first + t;
    if (clamp(tap, 0, axis.inputs - 1) == i) share += weight_of(axis, taps, tap);
  }
  return share;
}

/// The outputs, from x up to y, that input `i` may count in.
ivec2 users_of(FilterAxis axis, int i) {
  if (kAdapts) {
    return ivec2(uint(i * axis.outputs) / uint(axis.inputs),
                 ceil_quotient((i + 1) * axis.outputs, axis.inputs));
  }
  if (kPools) {
    const int before = max(i + axis.padding - (axis.size - 1) * tap_step(axis), 0);
    return ivec2(ceil_quotient(before, axis.step),
                 min(int(uint(i + axis.padding) / uint(axis.step)) + 1, axis.outputs));
  }
  // An estimate from just below, which the taps themselves then correct. They never move back.
  const Number reach = kPicks ? 0.5 : kRadius * stretch_of(axis);
  const Number middle = i + (kPicks || kAntialiases ? 0.5 : offset_of_centres());
  const Pair places =
      Pair(middle - reach, middle + reach) * quotient_of(1, max(scale_of(axis), 1e-9));
  ivec2 users = ivec2(clamp(places - offset_of_centres() - 1, 0, axis.outputs));
  UNROLLED for (uint turn = 0; turn < 3; ++turn) {
    users.x += int(users.x < axis.outputs && taps_of(axis, users.x).end <= i);
    users.y += int(users.y < axis.outputs && taps_of(axis, users.y).first <= i);
  }
  return ivec2(i == 0 ? 0 : users.x, i == axis.inputs - 1 ? axis.outputs : users.y);
}
