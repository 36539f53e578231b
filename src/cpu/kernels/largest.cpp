#include "cpu/kernels/largest.h"

#include <algorithm>

#include "core/dtypes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/largest.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {
namespace {

// Widening keeps the order of the unsigned readings, so it can wait until the end.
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

HWY_EXPORT(largest_any);

uint64_t largest_of(const void* integers, int64_t count, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(largest_any)(integers, count, dtype);
}

}  // namespace strew::cpu
#endif
