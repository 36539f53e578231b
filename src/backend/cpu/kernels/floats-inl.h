// Loading and storing any real floating-point type as vectors of its `Wide` type.
//
// Highway's own 16-bit conversions truncate to bfloat16 in 1.0.3, and lose infinities and NaNs
// where they emulate float16. These agree with core/element.h, but for the payload of a NaN.
#if defined(STREW_CPU_KERNELS_FLOATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_CPU_KERNELS_FLOATS_INL_H
#undef STREW_CPU_KERNELS_FLOATS_INL_H
#else
#define STREW_CPU_KERNELS_FLOATS_INL_H
#endif

#include <hwy/highway.h>

#include <array>

#include "core/element.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using Floats = hn::ScalableTag<Wide<T>>;
template <typename T>
using Vector = hn::Vec<Floats<T>>;
template <typename T>
inline constexpr int64_t kLanes = hn::MaxLanes(Floats<T>());

inline constexpr bool kConvertsHalves = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 ||
                                        (HWY_ARCH_ARM_A64 != 0 && HWY_TARGET == HWY_NEON);

/// `D` has lanes of `Wide<T>`.
template <typename D, typename T>
HWY_INLINE hn::Vec<D> load(D d, const T* from) {
  if constexpr (kNativeFloat<T>) {
    return hn::LoadU(d, from);
  } else if constexpr (kSame<T, BFloat16>) {
    const hn::Rebind<uint16_t, D> narrow;
    const hn::Rebind<uint32_t, D> words;
    const auto bits = hn::LoadU(narrow, reinterpret_cast<const uint16_t*>(from));
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(words, bits)));
  } else if constexpr (kConvertsHalves) {
    const hn::Rebind<hwy::float16_t, D> narrow;
    return hn::PromoteTo(d, hn::LoadU(narrow, reinterpret_cast<const hwy::float16_t*>(from)));
  } else {
    std::array<float, hn::MaxLanes(D())> lanes;
    for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = to_float(from[i]);
    return hn::LoadU(d, lanes.data());
  }
}

template <typename D, typename T>
HWY_INLINE void store(hn::Vec<D> v, D d, T* to) {
  if constexpr (kNativeFloat<T>) {
    hn::StoreU(v, d, to);
  } else if constexpr (kSame<T, BFloat16>) {
    const hn::Rebind<uint16_t, D> narrow;
    const hn::Rebind<int32_t, D> ints;
    const hn::Rebind<uint32_t, D> words;
    const auto nan = hn::BitCast(d, hn::Set(words, 0x7fc00000U));
    const auto bits = hn::BitCast(words, hn::IfThenElse(hn::Eq(v, v), v, nan));
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, hn::Set(words, 0x7fff)), odd));
    hn::StoreU(hn::DemoteTo(narrow, hn::BitCast(ints, rounded)), narrow,
               reinterpret_cast<uint16_t*>(to));
  } else if constexpr (kConvertsHalves) {
    const hn::Rebind<hwy::float16_t, D> narrow;
    hn::StoreU(hn::DemoteTo(narrow, v), narrow, reinterpret_cast<hwy::float16_t*>(to));
  } else {
    std::array<float, hn::MaxLanes(D())> lanes;
    hn::StoreU(v, d, lanes.data());
    for (size_t i = 0; i < lanes.size(); ++i) to[i] = to_half(lanes[i]);
  }
}

template <typename T>
HWY_INLINE Vector<T> load(const T* from) {
  return load(Floats<T>(), from);
}

template <typename T>
HWY_INLINE void store(Vector<T> v, T* to) {
  store(v, Floats<T>(), to);
}

}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
