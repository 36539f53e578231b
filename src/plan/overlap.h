// Whether strided views share bytes. The answers are exact, so interleaved views are disjoint,
// except that a search too long to finish counts as an overlap.
#pragma once

#include "strew/view.h"

namespace strew {

bool overlaps(const ConstView& a, const ConstView& b);

/// Whether two elements have one address.
bool overlaps_itself(const Layout& layout);

/// Whether each element of `a` occupies the bytes of the same element of `b`.
bool coincides(const ConstView& a, const ConstView& b);

}  // namespace strew
