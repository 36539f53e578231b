// What a kFold of kType knows of some elements, and how two such states merge.
#include "math/kernels/functions/complex.glsl"

const uint kWide = WIDE_DTYPE(kType);
const bool kSeeksLeast = kFold == kLeast || kFold == kLeastAt || kFold == kLeastMagnitude;
const bool kSeeks = (kFold >= kLeast && kFold <= kGreatestAt) || kFold == kLeastMagnitude ||
                    kFold == kGreatestMagnitude;
const bool kLocates = kFold == kLeastAt || kFold == kGreatestAt;
const bool kMultiplies = kFold == kProduct || kFold == kAllNonZero;
const bool kIsPair = kFold == kMoments || kFold == kGradientSums;
const bool kHasTally = kLocates || kFold == kMoments;
const uint kValueBytes = SIZE_OF(kWide) * (kIsPair ? 2 : 1);

struct State {
  /// An element of the wide dtype, or a `Pair`. That of `Moments` is a mean, and the sum of squares
  /// about it.
  uvec4 value;
  /// The winner's position, or how many elements the moments are of.
  uint tally;
};

Number real_of(uvec4 bits) { return pair_of(bits).x; }

/// What leaves every other state unchanged, and is right for a lane of nothing else.
State neutral() {
  uvec4 value = convert(kWide, kInt32, pack_of(kMultiplies ? 1u : 0u));
  if (kSeeks || kFold == kLogSumExp) {
    const uvec4 greatest = kWide == kInt32 ? pack_of(~kSign) : uvec4(~0u, ~kSign, 0, 0);
    const uvec4 least = kWide == kInt32 ? pack_of(kSign) : uvec4(0, kSign, 0, 0);
    value =
        is_integral(kWide) ? (kSeeksLeast ? greatest : least) : pack_of(kSeeksLeast ? kInf : -kInf);
  }
  return State(value, 0);
}

/// Whether `b` lies further out than `a`. The first NaN is furthest.
bool beats(uvec4 b, uvec4 a) {
  if (kWide == kInt32) return kSeeksLeast ? int(b.x) < int(a.x) : int(b.x) > int(a.x);
  if (kWide == kInt64) return kSeeksLeast ? int64_of(b) < int64_of(a) : int64_of(b) > int64_of(a);
  return !(kSeeksLeast ? real_of(b) >= real_of(a) : real_of(b) <= real_of(a)) && !isnan(real_of(a));
}

uvec4 sum_or_product(uvec4 a, uvec4 b) {
  if (kWide == kInt32) return pack_of(kMultiplies ? a.x * b.x : a.x + b.x);
  if (kWide == kInt64) {
    return pack_of(kMultiplies ? int64_of(a) * int64_of(b) : int64_of(a) + int64_of(b));
  }
  if (is_complex(kWide) || kIsPair) {
    return pack_of(kMultiplies ? times(pair_of(a), pair_of(b)) : pair_of(a) + pair_of(b));
  }
  return pack_of(kMultiplies ? real_of(a) * real_of(b) : real_of(a) + real_of(b));
}

// Chan's formula.
State merged_moments(State a, State b) {
  if (a.tally == 0 || b.tally == 0) return a.tally == 0 ? b : a;
  const Pair x = pair_of(a.value);
  const Pair y = pair_of(b.value);
  const Number gap = y.x - x.x;
  const Number shift = gap * quotient_of(Number(b.tally), Number(a.tally + b.tally));
  return State(pack_of(Pair(x.x + shift, x.y + y.y + gap * shift * Number(a.tally))),
               a.tally + b.tally);
}

Number log_sum_exp(Number a, Number b) {
  const Number top = a < b || isnan(b) ? b : a;
  return isinf(top) ? top : top + log_one_plus(exp_e(-abs(a - b)));
}

/// Of equal winners, a reduction keeps the one with the lower position. A scan keeps `b`, which
/// there is the later.
State merged(State a, State b) {
  if (kFold == kMoments) return merged_moments(a, b);
  if (kFold == kLogSumExp)
    return State(pack_of(log_sum_exp(real_of(a.value), real_of(b.value))), 0);
  if (!kSeeks) return State(sum_or_product(a.value, b.value), 0);
  if (!kLocates) return beats(b.value, a.value) ? b : a;
#ifdef STREW_KERNEL_scan_lanes
  return beats(a.value, b.value) ? a : b;
#else
  return beats(b.value, a.value) || (!beats(a.value, b.value) && b.tally < a.tally) ? b : a;
#endif
}

/// A tally lies `distance` bytes past its value.
State load_state(int64_t address, int64_t distance) {
  return State(load(address, kValueBytes), kHasTally ? load(address + distance, 4).x : 0);
}

void store_state(int64_t address, int64_t distance, State state) {
  store(address, kValueBytes, state.value);
  if (kHasTally) store(address + distance, 4, pack_of(state.tally));
}
