// The exact sum of float32 values, as an integer count of 2^-149 in limbs of 32 bits, and one more
// word of flags for what an integer cannot say. The sizes are those of plan/members.h.
const uint kLimbs = 10;
const uint kExactWords = kLimbs + 1;

/// A NaN sets both infinities. Without `kNotNegativeZero`, a sum of zero is -0.0.
const uint kNotNegativeZero = 1;
const uint kPositiveInfinity = 2;
const uint kNegativeInfinity = 4;
