#include "backend/cpu/kernels/casts.h"

#include <algorithm>

#include "backend/cpu/kernels/memory.h"
#include "backend/cpu/runtime/machine.h"
#include "core/dtypes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/casts.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include "backend/cpu/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {
namespace {

// Between float and a 16-bit float. Every element goes through a vector, so that the payload of a
// NaN does not depend on where a run ends.
template <typename To, typename From>
void cast_floats(void* dst, const void* src, int64_t count) {
  constexpr int64_t kWidth = kLanes<float>;
  auto* const to = static_cast<To*>(dst);
  const auto* const from = static_cast<const From*>(src);
  if (count < kWidth) {
    std::array<From, kWidth> padded{};
    std::array<To, kWidth> result;
    std::copy_n(from, count, padded.begin());
    store(load(padded.data()), result.data());
    std::copy_n(result.begin(), count, to);
    return;
  }
  for (int64_t i = 0; i < count - kWidth; i += kWidth) {
    prefetch(from + i, kLookahead);
    prefetch(to + i, kLookahead);
    store(load(from + i), to + i);
  }
  store(load(from + count - kWidth), to + count - kWidth);
}

// The compiler vectorises this for each target, from the one definition of a conversion.
template <typename To, typename From, bool kConjugate = false>
void cast_any(void* dst, const void* src, int64_t count) {
  auto* const to = static_cast<To*>(dst);
  const auto* const from = static_cast<const From*>(src);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    to[i] = kConjugate ? conjugate(convert<To>(from[i])) : convert<To>(from[i]);
  }
}

// Between a float and an integer that is converted as an int64, for which AVX2 has no instruction.
// Most numbers fit an int32, so a stretch goes through that, and is redone if one did not.
template <typename To, typename From>
void cast_through_int32(void* dst, const void* src, int64_t count) {
  constexpr int64_t kStretch = 256;
  constexpr bool kFromFloat = kNativeFloat<Wide<From>>;
  for (int64_t first = 0; first < count; first += kStretch) {
    auto* const to = static_cast<To*>(dst) + first;
    const auto* const from = static_cast<const From*>(src) + first;
    const int64_t length = std::min(kStretch, count - first);
    Select<kFromFloat, u32, u64> misfits = 0;
    for (int64_t i = 0; i < length; ++i) {
      const i32 narrow = convert<i32>(from[i]);
      to[i] = static_cast<To>(narrow);
      misfits |= kFromFloat ? narrow == INT32_MIN : (convert<u64>(from[i]) - INT32_MIN) >> 32;
    }
    if (misfits != 0) cast_any<To, From>(to, from, length);
  }
}

template <typename To, typename From>
Cast cast_for(bool conjugate) {
  if constexpr (kComplex<To> && kComplex<From>) {
    if (conjugate) return cast_any<To, From, true>;
  }
  if constexpr ((kShortFloat<To> && kSame<From, float>) ||
                (kShortFloat<From> && kSame<To, float>)) {
    return cast_floats<To, From>;
  } else if constexpr ((kNativeFloat<To> && kSame<From, i64>) ||
                       (kNativeFloat<Wide<From>> && (kSame<To, i64> || kSame<To, u8>))) {
    return cast_through_int32<To, From>;
  } else {
    return cast_any<To, From>;
  }
}

template <typename To, typename From>
Casts casts_between(bool conjugate) {
  // Float holds every narrow integer, and a cast to 16-bit floats goes through it by definition.
  constexpr bool kNarrowInteger = !kShortFloat<From> && sizeof(From) < 4;
  using Via = Select<kShortFloat<To> || (kSame<To, float> && kNarrowInteger), float, Wide<From>>;
  // A bfloat16 is the upper half of a float, so a pass of its own would cost more than its shift.
  constexpr bool kShifts = (kSame<From, BFloat16> && !kComplex<To> && !kSame<To, Half>) ||
                           (kSame<To, BFloat16> && (kNarrowInteger || kSame<From, i32>));
  if constexpr (kSame<Via, From> || kSame<Via, To> || kSame<To, From> || kShifts ||
                (kNarrowInteger && (kSame<To, i64> || sizeof(To) == 1))) {
    return {nullptr, cast_for<To, From>(conjugate)};
  } else {
    return {cast_for<Via, From>(false), cast_for<To, Via>(conjugate)};
  }
}

Casts choose(DType to, DType from, bool conjugate) {
  return visit_dtype(to, [&]<typename To> {
    return visit_dtype(from, [&]<typename From> { return casts_between<To, From>(conjugate); });
  });
}

}  // namespace
}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::cpu {

HWY_EXPORT(choose);

Casts casts_for(DType to, DType from, bool conjugate) {
  return HWY_DYNAMIC_DISPATCH(choose)(to, from, conjugate);
}

}  // namespace strew::cpu
#endif
