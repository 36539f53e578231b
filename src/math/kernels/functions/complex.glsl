// Complex numbers, as pairs of `Number`s.
#ifndef STREW_COMPLEX
#define STREW_COMPLEX

#include "math/kernels/functions/real.glsl"

#ifdef STREW_FLOAT64
#define Pair dvec2
Pair pair_of(uvec4 bits) { return Pair(as_double(bits), as_double(bits.zwxy)); }
uvec4 pack_of(Pair z) { return uvec4(unpackDouble2x32(z.x), unpackDouble2x32(z.y)); }
#else
#define Pair vec2
Pair pair_of(uvec4 bits) { return uintBitsToFloat(bits.xy); }
uvec4 pack_of(Pair z) { return uvec4(floatBitsToUint(z), 0, 0); }
uvec4 pack_of(float x) { return pack_of(bits_of(x)); }
#endif

/// An argument that the host has made by `number_bits`.
Number as_number(uint64_t bits) { return pair_of(pack_of(bits)).x; }

Pair times(Pair a, Pair b) { return Pair(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
Pair conjugate(Pair z) { return Pair(z.x, -z.y); }

/// By Smith's method, which keeps the squares of `b` from overflowing.
Pair over(Pair a, Pair b) {
  if (abs(b.x) < abs(b.y)) {
    a = Pair(a.y, -a.x);
    b = Pair(b.y, -b.x);
  }
  const Number ratio = b.x == 0 ? 0 : quotient_of(b.y, b.x);
  const Number size = b.x == 0 ? 0 : b.x + b.y * ratio;
  return Pair(divide(a.x + a.y * ratio, size), divide(a.y - a.x * ratio, size));
}

Pair complex_root(Pair z) {
  if (isinf(z.y)) return Pair(kInf, z.y);
  const Number larger = square_root(0.5 * hypotenuse(z.x, z.y) + 0.5 * abs(z.x));
  const Number smaller = larger == 0 ? 0 : quotient_of(abs(z.y), 2 * larger);
  return z.x < 0 ? Pair(smaller, copy_sign(larger, z.y)) : Pair(larger, copy_sign(smaller, z.y));
}

#endif
