// Random numbers, from Philox4x32-10. They depend on the key and the dtype, not on the device.
#pragma once

#include "strew/scalar.h"
#include "strew/stream.h"
#include "strew/view.h"

namespace strew::math {

/// No two calls should have the same.
struct RandomKey {
  uint64_t seed;
  uint64_t call;
};

/// With the parameters a and b.
enum class Distribution : uint8_t {
  /// In [a, b).
  Uniform,
  /// With mean a and deviation b, and its exponential.
  Normal,
  LogNormal,
  /// With rate a.
  Exponential,
  /// With median a and scale b.
  Cauchy,
  /// With chance a.
  Geometric,
  Bernoulli,
  /// b integers from a on. b is unsigned, and 0 stands for 2^64.
  Integers,
  /// What `dropout` draws.
  Dropout,
};

/// `out` is dense, and filled in the order of its memory.
STREW_API void draw(const View& out, Distribution distribution, const Scalar& a, const Scalar& b,
                    RandomKey key, const Stream& stream);

/// Keeps each element with that `chance`, and divides it by that. The three have one dense layout.
STREW_API void dropout(const View& out, const View& kept, const ConstView& x, double chance,
                       RandomKey key, const Stream& stream);

}  // namespace strew::math
