// A scatter's values, from memory to the type that they are reduced in.
#pragma once

#include "backend/cuda/kernels/common/pack.cuh"
#include "backend/gpu/kernels/index.h"
#include "core/reducers.h"

namespace strew::kernels {

/// Unlike a `Pack`, these are not packed, and may take more than 16 bytes.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Numbers {
  T number[kCount];

  T operator[](int i) const { return number[i]; }

  template <typename Element>
  static Numbers of(const Element& element) {
    Numbers numbers;
#pragma unroll
    for (int i = 0; i < kCount; ++i) numbers.number[i] = element(i);
    return numbers;
  }

  template <typename Op>
  Numbers reduced(const Numbers& later) const {
    return of([&](int i) { return Op::apply(number[i], later[i]); });
  }
  Numbers times(T factor) const {
    return of([&](int i) { return Prod::apply(number[i], factor); });
  }
};

/// Also conjugated, if `args` asks.
template <typename T, typename Value, int kCount>
Numbers<T, kCount> converted(const ValueArgs& args, const Pack<Value, kCount>& pack) {
  return Numbers<T, kCount>::of(
      [&](int i) { return convert<T>(conjugate_if<T>(args.conjugate, pack[i])); });
}

/// Converted, and scaled by any alpha.
template <typename Op, typename T, typename Value, int kCount>
Numbers<T, kCount> prepared(const ValueArgs& args, const Pack<Value, kCount>& pack) {
  const auto numbers = converted<T>(args, pack);
  if constexpr (kSame<Op, Sum> || kSame<Value, Bool>) {  // The sum of bools is their maximum.
    if (args.has_alpha) return numbers.times(leading<T>(args.alpha));
  }
  return numbers;
}

/// The constant, or else the pack at `address`, which is read only once.
template <int kCount, typename Value>
Pack<Value, kCount> read_values(const ValueArgs& args, bool is_constant, const Value* address) {
  using Values = Pack<Value, kCount>;
  return is_constant ? leading<Values>(args.constant)
                     : load_streaming(reinterpret_cast<const Values*>(address));
}

}  // namespace strew::kernels
