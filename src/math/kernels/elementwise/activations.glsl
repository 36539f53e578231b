// Activations and losses, with their derivatives.
#include "math/kernels/functions/real.glsl"

const Number kRootOfHalf = Number(0.70710678118654752440lf);
const Number kNormalPeak = Number(0.39894228040143267794lf);
// gelu's approximation is x * logistic(x * (kGeluLinear + kGeluCubic * x^2)).
const Number kGeluLinear = Number(1.59576912160573071176lf);
const Number kGeluCubic = Number(0.07135481627260024878lf);

/// These two give NaN if either is.
Number greater_of(Number a, Number b) { return a < b || isnan(b) ? b : a; }
Number lesser_of(Number a, Number b) { return a > b || isnan(b) ? b : a; }
Number clamped(Number x, Number low, Number high) { return lesser_of(greater_of(x, low), high); }

Number normal_below(Number x) { return 0.5 + 0.5 * error_function(x * kRootOfHalf); }
Number gelu_slope(Number x) { return normal_below(x) + x * kNormalPeak * exp_e(-0.5 * x * x); }

Number gelu_gate(Number x) { return logistic(x * (kGeluLinear + kGeluCubic * x * x)); }
Number gelu_tanh_slope(Number x) {
  const Number gate = gelu_gate(x);
  const Number spread = gate * (1 - gate);
  return spread == 0 ? gate : gate + x * spread * (kGeluLinear + 3 * kGeluCubic * x * x);
}

Number silu_slope(Number x) {
  const Number gate = logistic(x);
  return gate * (1 + x * (1 - gate));
}

/// log(1 + e^x), at any x.
Number soft_ramp(Number x) { return greater_of(x, 0) + log_one_plus(exp_e(-abs(x))); }

/// tanh(log(1 + e^x)).
Number mish_gate(Number x) {
  const Number e = exp_e(lesser_of(x, 20));
  const Number n = e * (e + 2);
  return quotient_of(n, n + 2);
}
Number mish_slope(Number x) {
  const Number gate = mish_gate(x);
  return gate + x * logistic(x) * (1 - gate * gate);
}

Number hardsigmoid(Number x) { return divide(clamped(x + 3, 0, 6), 6); }
Number hardswish_slope(Number x) { return x <= -3 ? 0 : (x >= 3 ? 1 : x * (Number(1) / 3) + 0.5); }

/// A negative `margin` stands for none.
Number logit(Number p, Number margin) {
  if (margin >= 0) p = p < margin ? margin : (p > 1 - margin ? 1 - margin : p);
  return log_e(divide(p, 1 - p));
}
Number logit_backward(Number grad, Number p, Number margin) {
  const bool is_outside = p < max(margin, 0) || p > 1 - max(margin, 0);
  return is_outside ? (margin < 0 ? kNan : 0) : quotient_of(grad, p * (1 - p));
}

/// Quadratic below `delta`, and from there on a line of that `slope`.
Number huber(Number error, Number delta, Number slope) {
  const Number size = abs(error);
  return slope * (size < delta ? 0.5 * size * quotient_of(size, delta) : size - 0.5 * delta);
}
Number huber_slope(Number error, Number delta) {
  return abs(error) >= delta ? sign(error) : quotient_of(error, delta);
}
