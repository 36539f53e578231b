// Sorting and searching real numbers. NaN is the greatest, and the zeros are equal.
#pragma once

#include "strew/stream.h"
#include "strew/view.h"

namespace strew::math {

/// Sorts `x` stably along `dim`, and writes as many of the first as the results have room for
/// there, with their int64 positions. The results overlap nothing.
STREW_API void sort(const View& values, const View& positions, const ConstView& x, int dim,
                    bool descends, const Stream& stream);

/// For each value, how many of its row of `sorted` are less, or with `counts_equals` not greater.
/// That is a list, or has a row for each of `values`, whose dtype it has.
STREW_API void search(const View& out, const ConstView& sorted, const ConstView& values,
                      bool counts_equals, const Stream& stream);

}  // namespace strew::math
