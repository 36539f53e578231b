// The arithmetic of core/reducers.h, on vectors of real floats.
#if defined(STREW_CPU_KERNELS_REDUCERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_CPU_KERNELS_REDUCERS_INL_H
#undef STREW_CPU_KERNELS_REDUCERS_INL_H
#else
#define STREW_CPU_KERNELS_REDUCERS_INL_H
#endif

#include "backend/cpu/kernels/floats-inl.h"
#include "core/reducers.h"
#include "strew/ops.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {

template <typename Op, typename V>
HWY_INLINE V combine(V a, V b) {
  if constexpr (kSame<Op, Sum>) {
    return hn::Add(a, b);
  } else if constexpr (kSame<Op, Prod>) {
    return hn::Mul(a, b);
  } else {
    const auto is_beyond = kSame<Op, Max> ? hn::Gt(b, a) : hn::Lt(b, a);
    return hn::IfThenElse(hn::Or(is_beyond, hn::IsNaN(b)), b, a);
  }
}

/// As `settle`, but not yet rounded. A mean's divisor counts the old value, if that is included.
template <typename Op, typename V>
HWY_INLINE V settled(V old, V total, V divisor, const ScatterOptions& options) {
  if (options.include_self) {
    total = combine<Op>(old, total);
  } else if constexpr (kSame<Op, Sum>) {
    total = hn::Add(hn::Zero(hn::DFromV<V>()), total);
  }
  return kSame<Op, Sum> && options.reduce == Reduce::Mean ? hn::Div(total, divisor) : total;
}

}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
