// The reduction of an angle to quarter turns and a rest.
#ifndef STREW_FUNCTIONS_ANGLE
#define STREW_FUNCTIONS_ANGLE

#include "math/kernels/functions/rounding.glsl"

const Number kPi = Number(3.14159265358979323846lf);

/// quarters * pi / 2 + rest, with `rest` within about pi / 4 of zero. Only `quarters` mod 4 counts.
struct Angle {
  uint quarters;
  Number rest;
};

// Below kLargeAngle, a count of quarter turns has an exact product with all but the last of
// kHalfPiParts. kTwoOverPi holds the bits of 2 / pi, after a word of zeros.
#ifdef STREW_FLOAT64
const double kLargeAngle = 2.5e7;
const int kWindowWords = 6;
const double kHalfPiParts[] = {1.570796325802803lf, 9.920935808982456e-10lf,
                               -1.2177051780877821e-18lf, 2.9038559739793605e-28lf};
const uint kTwoOverPi[] = {
    0x00000000u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u,
    0xfe5163abu, 0xdebbc561u, 0xb7246e3au, 0x424dd2e0u, 0x06492eeau, 0x09d1921cu, 0xfe1deb1cu,
    0xb129a73eu, 0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u, 0x3991d639u, 0x835339f4u,
    0x9c845f8bu, 0xbdf9283bu, 0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu, 0x6d367ecfu,
    0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du, 0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u, 0x8a5292eau,
    0x6bfb5fb1u, 0x1f8d5d08u, 0x56033046u};
#else
const float kLargeAngle = 2.5e4;
const int kWindowWords = 3;
const float kHalfPiParts[] = {1.5703125, 0.0004839897155761719, -1.6298145055770874e-07,
                              6.082245818106458e-11, -5.1453115e-14};
const uint kTwoOverPi[] = {0x00000000u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u,
                           0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu};
#endif

/// Payne and Hanek's method: multiplies the significand by a window of the bits of 2 / pi. Those
/// before the window give whole turns, and those after it are too small to matter.
Angle large_angle(Number x) {
  const int start = binary_exponent(x) - kFractionBits + 30;
  const int shift = start & 31;
  const uint64_t digits = uint64_t(significand(x));
  uint64_t carry = 0;
  uint word = 0;
  uint following = 0;
  // The part of the product below `word`, and what it lacks of 1. One of them may be tiny.
  Number below = 0;
  Number lacking = 0;
  ROLLED for (int i = (start >> 5) + kWindowWords; i >= start >> 5; --i) {
    below = (below + Number(word)) * Number(1 / 4294967296.0);
    lacking = (lacking + Number(~word)) * Number(1 / 4294967296.0);
    const uint bits = kTwoOverPi[i];
    const uint window = bits << shift | following >> 1 >> (31 - shift);
    following = bits;
    const uint64_t low = uint64_t(uint(digits)) * window + uint(carry);
    carry = (digits >> 32) * window + (carry >> 32) + (low >> 32);
    word = uint(low);
  }
  const uint quarters = (word + (1u << 29)) >> 30;
  const int top = int(word - (quarters << 30));
  const Number fraction = top < 0 ? -(Number(~top) + lacking) : Number(top) + below;
  return Angle(quarters, fraction * (kPi / 2147483648.0));
}

/// `x` radians, which is not negative.
Angle angle_of(Number x) {
  const Number quarters = roundEven(x * (2 / kPi));
  precise Number rest = x;
  UNROLLED for (int i = 0; i < kHalfPiParts.length(); ++i) { rest -= quarters * kHalfPiParts[i]; }
  Angle angle = Angle(uint(quarters), rest);
  if (x >= kLargeAngle && x < kInf) angle = large_angle(x);
  return angle;
}

/// pi * `x` radians, which is not negative.
Angle angle_of_pi_times(Number x) {
  precise const Number in_turn = x - 2 * round_down(x * 0.5);
  const Number quarters = roundEven(2 * in_turn);
  precise const Number rest = (in_turn - quarters * 0.5) * kPi;
  return Angle(uint(quarters), rest);
}

Angle plus_quarter_turn(Angle angle) { return Angle(angle.quarters + 1, angle.rest); }

#endif
