#include "backend/cpu/kernels/reductions.h"

#include <algorithm>

#include "core/dtypes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/reductions.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include "backend/cpu/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {
namespace {

// Two accumulators alternate, so that an addition need not wait for the one before it.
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

// Sign extension preserves unsigned order, so only the result is widened.
template <typename T>
uint64_t largest_in(const void* integers, int64_t count) {
  using Unsigned = std::make_unsigned_t<T>;
  const auto* const x = static_cast<const Unsigned*>(integers);
  Unsigned most = 0;
  for (int64_t i = 0; i < count; ++i) most = x[i] > most ? x[i] : most;
  return convert<i64>(static_cast<T>(most));
}

uint64_t largest_any(const void* integers, int64_t count, DType dtype) {
  switch (dtype) {
    case DType::Bool: return std::min<uint64_t>(largest_in<u8>(integers, count), 1);
    case DType::UInt8: return largest_in<u8>(integers, count);
    case DType::Int8: return largest_in<i8>(integers, count);
    case DType::Int16: return largest_in<i16>(integers, count);
    case DType::Int32: return largest_in<i32>(integers, count);
    default: return largest_in<i64>(integers, count);
  }
}

}  // namespace
}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::cpu {

HWY_EXPORT(choose_dot);
HWY_EXPORT(largest_any);

Dot dot_for(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_dot)(dtype); }

uint64_t largest_of(const void* integers, int64_t count, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(largest_any)(integers, count, dtype);
}

}  // namespace strew::cpu
#endif
