// The arithmetic that makes "vk" a whole device. Like the rest of this folder it runs on Vulkan
// alone, and may change in any release.
//
// The bridge has PyTorch check shapes and overlap first, so these functions do not. A call that is
// beyond them, or that needs float64 where there is none, throws `UnsupportedError` before it
// writes.
#pragma once

#include <optional>
#include <span>
#include <variant>

#include "strew/detail/math/reduce.h"
#include "strew/scalar.h"
#include "strew/stream.h"
#include "strew/view.h"

namespace strew::math {

/// A function of the terms a to f. A comparison gives 0 or 1. The sections are ordered by the
/// dtypes that they take; src/math/kernels/elementwise has each definition.
enum class Op : uint8_t {
  // Integers.
  BitNot,
  BitAnd,
  BitOr,
  BitXor,
  ShiftLeft,
  ShiftRight,
  Gcd,
  Lcm,
  // Integers and reals.
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Maximum,
  Minimum,
  MaximumNumber,
  MinimumNumber,
  Clamp,
  Remainder,
  Fmod,
  FloorDivide,
  TruncDivide,
  HasSignBit,
  Heaviside,
  Threshold,
  HardtanhBackward,
  // Every dtype.
  Equal,
  NotEqual,
  Identity,
  LogicalNot,
  LogicalAnd,
  LogicalOr,
  LogicalXor,
  Where,
  KeepUnlessNegative,
  Negate,
  Abs,
  Signum,
  Add,
  Multiply,
  Square,
  Cube,
  Power,
  AddProduct,
  Ramp,
  // Reals and complex numbers.
  Divide,
  Reciprocal,
  AddQuotient,
  Lerp,
  Sqrt,
  Rsqrt,
  Exp,
  Log,
  Sin,
  Cos,
  Angle,
  SigmoidBackward,
  TanhBackward,
  // Complex numbers.
  Rectangular,
  Polar,
  // Reals.
  Floor,
  Ceil,
  Trunc,
  Round,
  RoundDecimals,
  Frac,
  CopySign,
  NextAfter,
  Mantissa,
  Exponent,
  Ldexp,
  NanToNum,
  Hypot,
  Exp2,
  Expm1,
  Log2,
  Log10,
  Log1p,
  LogAddExp,
  LogAddExp2,
  Xlogy,
  Xlog1py,
  Logit,
  LogitBackward,
  Tan,
  Sinc,
  Asin,
  Acos,
  Atan,
  Atan2,
  Sinh,
  Cosh,
  Tanh,
  Asinh,
  Acosh,
  Atanh,
  Erf,
  Erfc,
  Erfinv,
  Lgamma,
  Digamma,
  Sigmoid,
  LogSigmoid,
  LogSigmoidBackward,
  Gelu,
  GeluBackward,
  GeluTanh,
  GeluTanhBackward,
  Silu,
  SiluBackward,
  Mish,
  MishBackward,
  Softplus,
  SoftplusBackward,
  Elu,
  EluBackward,
  EluBackwardFromResult,
  LeakyRelu,
  LeakyReluBackward,
  Hardsigmoid,
  HardsigmoidBackward,
  Hardswish,
  HardswishBackward,
  Hardshrink,
  Softshrink,
  ShrinkBackward,
  Glu,
  SquaredError,
  ScaledDifference,
  Huber,
  HuberBackward,
  RenormFactor,
  Normalise,
  NormaliseBackward,
};

inline constexpr int kMostTerms = 6;

/// The offset that `strides` give each element of the result, plus `first`.
struct Counter {
  Ints strides;
  int64_t first = 0;
};

/// A view broadcasts to the result. The views of one call have at most three different layouts.
/// From the fourth on, a term is a number or a view that needs no cast.
using Term = std::variant<Scalar, ConstView, Counter>;

/// Casts the views to `type`, applies `op` in float32 if that is a narrower float, and casts the
/// result to `type` and then to the dtype of `out`.
STREW_API void map(const View& out, Op op, DType type, std::span<const Term> terms,
                   const Stream& stream);

/// Dense memory, in the same order as the matching runs of the other lists.
struct Run {
  const void* data;
  int64_t count;
};

/// In a map of lists: one number, a number for each run, one element of no wider a float, or the
/// runs.
using ListTerm = std::variant<Scalar, std::span<const Scalar>, ConstView, std::span<const Run>>;

/// `map` on each of the runs, many in a launch. All are of `type`, and at most one term has a
/// number for each. A run of `out` overlaps no other run, except that it may be one of its own
/// terms.
STREW_API void map_lists(std::span<const Run> out, Op op, DType type,
                         std::span<const ListTerm> terms, const Stream& stream);

/// Writes to `out`, a list, each run's `Norm1`, `Norm2` or `GreatestMagnitude`.
STREW_API void norm_lists(const View& out, Fold norm, std::span<const Run> runs, DType type,
                          const Stream& stream);

enum class Optimiser : uint8_t { Sgd, Adam, AdamW };

/// One step of PyTorch's fused optimisers. No two runs overlap, and an unused list is empty.
struct Step {
  Optimiser optimiser;
  DType type;
  std::span<const Run> parameters;
  std::span<const Run> gradients;
  /// SGD's momentum, or Adam's first moment.
  std::span<const Run> means;
  std::span<const Run> squares = {};
  std::span<const Run> largest_squares = {};
  /// Adam's: one float32 for each parameter.
  std::span<const Run> steps = {};

  double rate;
  double weight_decay;
  /// SGD's momentum and dampening, or Adam's betas.
  double beta1;
  double beta2;
  double epsilon = 0;
  bool maximises;
  bool is_nesterov = false;
  bool is_first = false;
  /// Each is null, or a float32 on the device: what stands for `rate`, what the gradients are first
  /// divided by, and what cancels the step if it is 1.
  const void* device_rate = nullptr;
  const void* gradient_scale = nullptr;
  const void* found_infinity = nullptr;
};

STREW_API void optimise(const Step& step, const Stream& stream);

}  // namespace strew::math
