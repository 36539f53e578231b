#pragma once

#include "strew/strew.h"

namespace strew::bench {

/// A list on the host: all of the dense `x` if it is small, and otherwise short runs spread over
/// it, its first and last among them.
Tensor sample_of(const Tensor& x);

/// How many elements of two samples differ: in any bit if `exact`, and otherwise by more than one
/// rounding and the errors of a float32 sum in another order.
int64_t count_differences(const Tensor& expected, const Tensor& actual, bool exact);

}  // namespace strew::bench
