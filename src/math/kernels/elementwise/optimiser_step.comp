#version 460
// optimiser_step: a step of SGD, Adam or AdamW on many parameters, reading and writing each list
// once.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "math/kernels/functions/complex.glsl"
#include "math/kernels/elementwise/runs.glsl"

const uint kSize = SIZE_OF(kType);
const uint kMostLists = kLargestSecondMoment + 1;

Number float_at(int64_t address, Number otherwise) {
  // lavapipe 26.2 loads from a uniform address even in a branch that no thread takes.
  const int64_t valid = address != 0 ? address : args.table.runs[run].data[kParameter] & ~3l;
  const Number loaded = Number(as_float(load(valid, 4).x));
  return address != 0 ? loaded : otherwise;
}

Number rate;
/// Adam's: the reciprocals of the first moment's bias, and of the root of the second's.
Pair unbias;

void step_sgd(Number gradient, inout Number x[kMostLists]) {
  if (kLists > kFirstMoment) {
    const Number momentum = as_number(args.beta[0]);
    x[kFirstMoment] = args.is_first
                          ? gradient
                          : momentum * x[kFirstMoment] + as_number(args.complement[1]) * gradient;
    gradient = args.is_nesterov ? gradient + momentum * x[kFirstMoment] : x[kFirstMoment];
  }
  x[kParameter] -= rate * gradient;
}

void step_adam(Number gradient, inout Number x[kMostLists]) {
  x[kFirstMoment] =
      as_number(args.beta[0]) * x[kFirstMoment] + as_number(args.complement[0]) * gradient;
  Number second = as_number(args.beta[1]) * x[kSecondMoment] +
                  as_number(args.complement[1]) * gradient * gradient;
  x[kSecondMoment] = second;
  if (kLists > kLargestSecondMoment) {
    if (x[kLargestSecondMoment] > second) second = x[kLargestSecondMoment];
    x[kLargestSecondMoment] = second;
  }
  const Number spread = square_root(second) * unbias.y + as_number(args.epsilon);
  x[kParameter] -= quotient_of(rate * unbias.x * x[kFirstMoment], spread);
}

void main() {
  find_run();
  uvec4 packs[kMostLists][kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    UNROLLED for (uint l = 0; l < kLists; ++l) packs[l][u] = load_pack(l, u);
  }
  if (float_at(args.found_infinity, 0) == 1) return;
  rate = float_at(args.device_rate, as_number(args.rate));
  const Number unscale = divide(1, float_at(args.gradient_scale, 1));
  const Number decay = as_number(args.weight_decay);
  if (kOptimiser != kSgd) {
    const Number steps = float_at(args.table.runs[run].data[kStepCount], 0);
    unbias = Pair(quotient_of(-1, exp_minus_one(steps * as_number(args.log_beta[0]))),
                  inverse_root(-exp_minus_one(steps * as_number(args.log_beta[1]))));
  }

  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    uvec4 results[kMostLists];
    UNROLLED for (uint l = 0; l < kLists; ++l) results[l] = uvec4(0);
    UNROLLED for (uint e = 0; e < kCount; ++e) {
      Number x[kMostLists];
      UNROLLED for (uint l = 0; l < kLists; ++l) {
        x[l] = number_of(kType, element(packs[l][u], kSize, e));
      }
      x[kGradient] *= unscale;
      Number gradient = args.maximises ? -x[kGradient] : x[kGradient];
      if (decay != 0 && kOptimiser == kAdamW) x[kParameter] -= rate * decay * x[kParameter];
      if (decay != 0 && kOptimiser != kAdamW) gradient += decay * x[kParameter];
      kOptimiser == kSgd ? step_sgd(gradient, x) : step_adam(gradient, x);
      UNROLLED for (uint l = 0; l < kLists; ++l) {
        insert(results[l], kSize, e, rounded_to(kType, x[l]));
      }
    }
    UNROLLED for (uint l = 0; l < kLists; ++l) {
      if (l != kGradient || args.gradient_scale != 0) store_pack(l, u, results[l]);
    }
  }
}
