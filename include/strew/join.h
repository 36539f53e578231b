/// @file
/// Arrays that are joined from boxes of others. The rules at the top of ops.h hold.
#pragma once

#include <span>

#include "strew/ops.h"

namespace strew {

/// Writes `parts` one after another along `dim`, each converted as `copy` does. They have the shape
/// of `out` in every other dimension.
STREW_API void concatenate(const View& out, std::span<const ConstView> parts, int dim,
                           const Stream& stream = {});

/// What lies beyond the ends of a b c d.
enum class PadMode : uint8_t {
  Constant,   ///< 0 0 | a b c d | 0 0
  Reflect,    ///< c b | a b c d | c b, for less than the extent
  Replicate,  ///< a a | a b c d | d d
  Wrap,       ///< c d | a b c d | a b, for at most the extent
};

struct PadOptions {
  PadMode mode = PadMode::Constant;
  /// For `Constant`. The default suits any dtype.
  std::optional<Scalar> value = std::nullopt;
};

/// Places `x` in `out`, after `before[d]` elements in each dimension, and pads it on every side.
/// Whatever falls outside `out` is cropped, so `before` may be negative. `Wrap` into the shape of
/// `x` is a roll.
STREW_API void pad(const View& out, const ConstView& x, Ints before, const PadOptions& options = {},
                   const Stream& stream = {});

}  // namespace strew
