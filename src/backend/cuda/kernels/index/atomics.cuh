// The reducers of core/reducers.h, applied atomically.
#pragma once

#include "backend/cuda/kernels/common/values.cuh"

namespace strew::kernels {

/// Compares bits, so that a NaN cannot keep it spinning.
template <typename Op, typename T>
void reduce_by_swapping(T* target, T value) {
  auto* const word = reinterpret_cast<Word<sizeof(T)>*>(target);
  for (auto seen = load_fresh(word);;) {
    const auto expected = seen;
    const auto wanted = bit_cast<Word<sizeof(T)>>(Op::apply(bit_cast<T>(expected), value));
    seen = atomicCAS(word, expected, wanted);
    if (seen == expected) return;
  }
}

/// The float32 addition in global memory flushes subnormals. That cannot show beside a value of
/// 2^-100 or more, so only smaller values need more work.
template <int kCount>
void add_floats(float* target, const Numbers<float, kCount>& pack) {
  const auto is_tiny = [](float x) { return fabsf(x) < 0x1p-100F; };
  float values[kCount];
  bool any_tiny = false;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    values[i] = is_tiny(pack[i]) && pack[i] != 0 ? -0.0F : pack[i];
    any_tiny |= is_tiny(pack[i]);
  }
  if (!any_tiny) {
    add_flushing(target, values);
    return;
  }

  // Zeros are too common to swap in. Add them, then put back any subnormal that they wiped out.
  float old[kCount];
  fetch_add_flushing(target, values, old);
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const float owed = pack[i] + (fabsf(old[i]) < 0x1p-126F ? old[i] : 0.0F);
    if (is_tiny(pack[i]) && owed != 0) reduce_by_swapping<Sum>(target + i, owed);
  }
}

/// Floats order as signed integers do while positive, and against unsigned ones while negative. So
/// the result is the same in any order: -0.0 counts as below +0.0, and a new NaN takes the bits
/// that win every later comparison.
template <typename Op, typename T>
void keep_extreme(T* target, T value) {
  constexpr bool kMax = kSame<Op, Max>;
  using Unsigned = Word<sizeof(T)>;
  using Signed = Select<sizeof(T) == 4, i32, i64>;
  const T old = load_fresh(target);
  auto bits = bit_cast<Unsigned>(value);
  if (old != old || (kMax ? old > value : old < value) || same_bits(old, value)) return;

  if (value != value) bits = kMax ? ~Unsigned{0} >> 1 : ~Unsigned{0};
  if (kNativeFloat<T> && static_cast<Signed>(bits) < 0) {
    auto* const word = reinterpret_cast<Unsigned*>(target);
    kMax ? atomicMin(word, bits) : atomicMax(word, bits);
  } else {
    auto* const word = reinterpret_cast<Signed*>(target);
    kMax ? atomicMax(word, static_cast<Signed>(bits)) : atomicMin(word, static_cast<Signed>(bits));
  }
}

/// Reduces `value` into shared memory. It serves global memory too, except for a sum of float32,
/// whose atomic flushes subnormals there. Only a sum may have a T of more than 8 bytes.
template <typename Op, typename T>
void reduce_shared(T* target, T value) {
  if constexpr (kSame<Op, Set>) {
    atomicExch(reinterpret_cast<Word<sizeof(T)>*>(target), bit_cast<Word<sizeof(T)>>(value));
  } else if constexpr (kSame<Op, Prod>) {
    reduce_by_swapping<Op>(target, value);
  } else if constexpr (!kSame<Op, Sum>) {
    keep_extreme<Op>(target, value);
  } else if constexpr (kComplex<T>) {
    reduce_shared<Op>(&target->re, value.re);
    reduce_shared<Op>(&target->im, value.im);
  } else if constexpr (kNativeFloat<T>) {
    atomicAdd(target, value);
  } else {
    atomicAdd(reinterpret_cast<Word<sizeof(T)>*>(target), bit_cast<Word<sizeof(T)>>(value));
  }
}

/// Reduces `values` into the elements from `target` on. Only float32 sums have a kCount above 1.
template <typename Op, typename T, int kCount>
void reduce_global(T* target, const Numbers<T, kCount>& values) {
  if constexpr (kSame<Op, Set>) {
    store_whole(target, values[0]);
  } else if constexpr (kSame<Op, Sum> && kSame<T, float>) {
    add_floats(target, values);
  } else if constexpr (kSame<Op, Sum> && kSame<T, Complex<float>>) {
    add_floats<1>(&target->re, {values[0].re});
    add_floats<1>(&target->im, {values[0].im});
  } else {
    reduce_shared<Op>(target, values[0]);
  }
}

}  // namespace strew::kernels
