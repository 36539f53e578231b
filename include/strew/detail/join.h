// The forms of join.h that a host needs. They are exported, but may change in any release.
#pragma once

#include <functional>

#include "strew/join.h"

namespace strew::detail {

/// Part `i` of a list that is too long to hold as views. It is asked for more than once, on the CPU
/// also from several threads.
using PartAt = std::function<ConstView(size_t i)>;

STREW_API void concatenate(const View& out, size_t count, const PartAt& part_at, int dim,
                           const Stream& stream);

/// The gradient of `x` in a `pad` that reflects or replicates, from that of its result. It is
/// repeatable, and rounds once.
STREW_API void pad_backward(const View& out, const ConstView& grad, Ints before, PadMode mode,
                            const Stream& stream);

}  // namespace strew::detail
