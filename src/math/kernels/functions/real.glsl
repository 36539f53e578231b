// The elementary and special functions of a real Number.
//
// They are within about 4 ulp in float32 (`power`: 16) and 1e-14 in float64, and give C's results
// at zeros, infinities and NaN. A subnormal argument or result may count as zero. None needs a
// fused fma, or more of a built-in function than Vulkan promises. Where the order of operations
// matters they avoid fma, which glslc does not mark as precise.
//
// None returns early: the optimiser of glslc 2023.2 makes a switch of that, and can then crash.
#ifndef STREW_FUNCTIONS_REAL
#define STREW_FUNCTIONS_REAL

#include "math/kernels/functions/division.glsl"
#include "math/kernels/functions/error_function.glsl"
#include "math/kernels/functions/exponential.glsl"
#include "math/kernels/functions/gamma.glsl"
#include "math/kernels/functions/hyperbolic.glsl"
#include "math/kernels/functions/inverse_trigonometric.glsl"
#include "math/kernels/functions/logarithm.glsl"
#include "math/kernels/functions/power.glsl"
#include "math/kernels/functions/representation.glsl"
#include "math/kernels/functions/root.glsl"
#include "math/kernels/functions/rounding.glsl"
#include "math/kernels/functions/trigonometric.glsl"

#endif
