// The arithmetic of scatter, on elements of a wide dtype, as in core/reducers.h.
#ifndef STREW_REDUCERS
#define STREW_REDUCERS

#include "backend/vulkan/kernels/common/ieee.glsl"
#include "backend/vulkan/kernels/common/ieee64.glsl"

bool sums(uint reduce) { return reduce == kSum || reduce == kMean; }

uvec4 add_reals(uint dtype, uvec4 a, uvec4 b) {
#ifdef STREW_FLOAT64
  if (dtype == kFloat64) return pack_of(add_doubles(uint64_of(a), uint64_of(b)));
#endif
  if (dtype == kInt64) return pack_of(int64_of(a) + int64_of(b));
  return pack_of(dtype == kInt32 ? a.x + b.x : add_floats(a.x, b.x));
}

uvec4 multiply_reals(uint dtype, uvec4 a, uvec4 b) {
#ifdef STREW_FLOAT64
  if (dtype == kFloat64) return pack_of(multiply_doubles(uint64_of(a), uint64_of(b)));
#endif
  if (dtype == kInt64) return pack_of(int64_of(a) * int64_of(b));
  return pack_of(dtype == kInt32 ? a.x * b.x : multiply_floats(a.x, b.x));
}

/// `b` is a positive normal float.
uvec4 divide_reals(uint dtype, uvec4 a, uvec4 b) {
#ifdef STREW_FLOAT64
  if (dtype == kFloat64) return pack_of(divide_doubles(uint64_of(a), uint64_of(b)));
#endif
  return pack_of(divide_floats(a.x, b.x));
}

uvec4 sign_bit(uint real) { return SIZE_OF(real) == 8 ? uvec4(0, kSign, 0, 0) : pack_of(kSign); }

uvec4 add(uint dtype, uvec4 a, uvec4 b) {
  uvec4 sum = uvec4(0);
  UNROLLED for (uint i = 0; i < parts_in(dtype); ++i) {
    set_part(dtype, sum, i,
             add_reals(real_dtype(dtype), part_of(dtype, a, i), part_of(dtype, b, i)));
  }
  return sum;
}

uvec4 multiply(uint dtype, uvec4 a, uvec4 b) {
  const uint real = real_dtype(dtype);
  // a * b is a.re * (b.re, b.im) + a.im * (-b.im, b.re).
  uvec4 terms[2] = {uvec4(0), uvec4(0)};
  UNROLLED for (uint n = 0; n < parts_in(dtype) * parts_in(dtype); ++n) {
    const uvec4 factor = part_of(dtype, b, n / 2 ^ n % 2) ^ (n == 2 ? sign_bit(real) : uvec4(0));
    set_part(dtype, terms[n / 2], n % 2, multiply_reals(real, part_of(dtype, a, n / 2), factor));
  }
  return is_complex(dtype) ? add(dtype, terms[0], terms[1]) : terms[0];
}

bool is_nan(uint dtype, uvec4 x) {
  if (dtype == kFloat64) return (int64_of(x) & ~(1l << 63)) > 0x7ffl << 52;
  return dtype == kFloat32 && (x.x & ~kSign) > kInfinity;
}

// Whether `a` is less than `b`, neither being NaN. -0.0 is less than +0.0 if `signed_zeros`.
bool is_less(uint dtype, uvec4 a, uvec4 b, bool signed_zeros) {
  if (dtype == kInt32) return int(a.x) < int(b.x);
  if (dtype == kInt64) return int64_of(a) < int64_of(b);
  const bool both_zero = ((a | b) & ~sign_bit(dtype)).xy == uvec2(0);
  if (!signed_zeros && both_zero) return false;
  // Among negative floats, the order of the bits is the reverse.
  if (dtype == kFloat32) return int(a.x & b.x) < 0 ? a.x > b.x : int(a.x) < int(b.x);
  return int(a.y & b.y) < 0 ? int64_of(a) > int64_of(b) : int64_of(a) < int64_of(b);
}

/// Whether `b` takes over from the earlier `a`, in a set, an amin or an amax. NaN is furthest out.
bool beats(uint reduce, uint dtype, uvec4 b, uvec4 a, bool signed_zeros) {
  if (reduce == kSet) return true;
  const bool is_max = reduce == kAmax;
  return !is_nan(dtype, a) &&
         (is_nan(dtype, b) || is_less(dtype, is_max ? a : b, is_max ? b : a, signed_zeros));
}

uvec4 combine(uint reduce, uint dtype, uvec4 a, uvec4 b) {
  if (sums(reduce)) return add(dtype, a, b);
  if (reduce == kProd) return multiply(dtype, a, b);
  return beats(reduce, dtype, b, a, true) ? b : a;
}

/// What leaves every other element unchanged. For a sum of floats, that is -0.0.
uvec4 identity(uint reduce, uint dtype) {
  if (reduce == kSet) return uvec4(0);
  const uint real = real_dtype(dtype);
  const uvec4 sign = sign_bit(real);
  if (is_integral(dtype)) {
    if (reduce == kAmin) return element(~sign, SIZE_OF(dtype), 0);
    return reduce == kAmax ? sign : pack_of(reduce == kProd ? 1u : 0u);
  }
  if (sums(reduce)) return conjugate_if(true, dtype, sign);
  if (reduce == kProd) return real == kFloat64 ? pack_of(0x3ffl << 52) : pack_of(bits_of(1.0));
  const uvec4 infinity = real == kFloat64 ? pack_of(0x7ffl << 52) : pack_of(kInfinity);
  return reduce == kAmax ? infinity | sign : infinity;
}

// The mean of `count` values of `dtype`. An integer sum wraps to that first, and the mean floors.
uvec4 mean_of(uint dtype, uvec4 sum, int64_t count) {
  const uint wide = WIDE_DTYPE(dtype);
  if (is_integral(dtype)) {
    const int64_t n = integer_of(dtype, rounded(dtype, sum));
    const int64_t flip = n >> 63;
    return wrap_integer(wide, int64_t(uint64_t(n ^ flip) / uint64_t(count)) ^ flip);
  }
  const uint real = real_dtype(wide);
  const uvec4 divisor = convert(real, kInt64, pack_of(count));
  uvec4 mean = uvec4(0);
  UNROLLED for (uint i = 0; i < parts_in(wide); ++i) {
    set_part(wide, mean, i, divide_reals(real, part_of(wide, sum, i), divisor));
  }
  return mean;
}

/// The new value of an element of `dtype` that held `self`, and received `count` values.
uvec4 settle(uint reduce, uint dtype, uvec4 self, uvec4 total, int64_t count, bool include_self) {
  if (reduce == kSet) return total;
  const uint wide = WIDE_DTYPE(dtype);
  // Without the old value, a lone -0.0 sums to +0.0.
  const uvec4 start = include_self ? widened(dtype, self) : uvec4(0);
  if (include_self || sums(reduce)) total = combine(reduce, wide, start, total);
  if (reduce == kMean) total = mean_of(dtype, total, count + (include_self ? 1 : 0));
  return rounded(dtype, total);
}

/// A value from memory, converted to `wide` and conjugated as `values` asks.
uvec4 prepared(ValueArgs values, uint wide, uint dtype, uvec4 value) {
  return conjugate_if(values.conjugate, wide, convert(wide, dtype, value));
}

#endif
