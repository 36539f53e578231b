// The float that a module computes in.
#ifndef STREW_NUMBER
#define STREW_NUMBER

#include "backend/vulkan/kernels/common/element.glsl"

#ifdef STREW_FLOAT64
#define Number double
const uint kNumberType = kFloat64;
const uint kNumberSize = 8;

double number_of(uint dtype, uvec4 bits) { return as_double(bits); }
uvec4 rounded_to(uint dtype, double x) { return pack_of(x); }
#else
#define Number float
const uint kNumberType = kFloat32;
const uint kNumberSize = 4;

float number_of(uint dtype, uvec4 bits) { return as_float(widen_float(dtype, bits.x)); }
uvec4 rounded_to(uint dtype, float x) { return pack_of(narrow_float(dtype, bits_of(x))); }
#endif

#endif
