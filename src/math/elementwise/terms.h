// What a map of views and a map of lists share.
#pragma once

#include "math/families.h"
#include "math/kernels/elementwise.h"

namespace strew::math {

using kernels::Source;

/// A hexadecimal digit for each term.
struct Digits {
  int digits = 0;

  void set(int term, auto digit) { digits |= static_cast<int>(digit) << 4 * term; }
};

/// Throws `DTypeError` where PyTorch lacks the operator for `type` too, and else
/// `UnsupportedError`.
inline void check_domain(Op op, DType type) {
  if (is_complex(type) && op >= Op::Floor) {
    fail<UnsupportedError>("strew does not compute this function of {}", type);
  }
  const bool is_defined = is_integral(type) ? op < Op::Divide
                          : is_complex(type)
                              ? op >= Op::Equal
                              : op >= Op::Less && op != Op::Rectangular && op != Op::Polar;
  if (!is_defined) fail<DTypeError>("this operator is not implemented for {}", type);
}

/// A number as `op` takes it. Arithmetic on 16-bit floats gets it unrounded, as on CUDA, but a
/// comparison, or a remainder, must find an element equal to the number that it was made from.
inline Value wide_number(const Scalar& number, Op op, DType type, Variant variant) {
  const DType complex = variant == Variant::Float64 ? DType::Complex128 : DType::Complex64;
  const DType wide =
      is_integral(type) ? wide_dtype(type) : (is_complex(type) ? complex : number_type(variant));
  const bool compares = (op >= Op::Less && op <= Op::GreaterEqual) || op == Op::Equal ||
                        op == Op::NotEqual || op == Op::NextAfter || op == Op::Remainder ||
                        op == Op::Fmod || op == Op::Hardshrink || op == Op::ShrinkBackward;
  if (!compares && !is_integral(type)) return value_of(number, wide);
  return convert_value(value_of(number, type), type, wide);
}

/// How many packs a thread takes, if it loads that many bytes for each. With 32 or more, a
/// multiprocessor has enough in flight.
inline int unroll_for(int bytes, const Queue& queue) {
  if (queue.limits().is_emulated) return 1;
  return bytes >= 16 ? 2 : 4;
}

}  // namespace strew::math
