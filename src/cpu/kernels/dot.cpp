#include "cpu/kernels/dot.h"

#include "core/dtypes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/dot.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include "cpu/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {
namespace {

// Two sums take turns, so that an addition need not wait for the one before it.
template <typename T>
double dot_rows(const void* first, const void* second, int64_t count) {
  const auto* const a = static_cast<const T*>(first);
  const auto* const b = static_cast<const T*>(second);
  const Floats<T> d;
  Vector<T> sum = hn::Zero(d);
  Vector<T> other = sum;
  int64_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    const Vector<T> next = hn::MulAdd(load(a + i), load(b + i), sum);
    sum = other;
    other = next;
  }
  Wide<T> total = hn::GetLane(hn::SumOfLanes(d, hn::Add(sum, other)));
  for (; i < count; ++i) total += convert<Wide<T>>(a[i]) * convert<Wide<T>>(b[i]);
  return total;
}

Dot choose_dot(DType dtype) {
  return visit_float(dtype, []<typename T>() -> Dot { return dot_rows<T>; });
}

}  // namespace
}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::cpu {

HWY_EXPORT(choose_dot);

Dot dot_for(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_dot)(dtype); }

}  // namespace strew::cpu
#endif
