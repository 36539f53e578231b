// PyTorch's elementwise operators. A row names a stub, and the operator of the map that serves it.
#include <ATen/Dispatch.h>
#include <ATen/native/Activation.h>
#include <ATen/native/BinaryOps.h>
#include <ATen/native/Lerp.h>
#include <ATen/native/Normalization.h>
#include <ATen/native/PointwiseOps.h>
#include <ATen/native/Pow.h>
#include <ATen/native/TensorCompare.h>
#include <ATen/native/TensorFactories.h>
#include <ATen/native/UnaryOps.h>
#include <ATen/ops/result_type.h>
#include <torch/headeronly/version.h>

#include <cmath>

#include "math/terms.h"

namespace strew::bridge::vk {
namespace {

using Iterator = at::TensorIteratorBase;
using Numbers = std::initializer_list<at::Scalar>;

constexpr double kInfinite = std::numeric_limits<double>::infinity();

/// Throws if an integer is too large for the dtype.
at::Scalar fitting(const at::Scalar& number, at::ScalarType dtype) {
  if (at::isIntegralType(dtype, false) && number.isIntegral(false)) {
    AT_DISPATCH_INTEGRAL_TYPES(dtype, "a parameter", [&] { number.to<scalar_t>(); });
  }
  return number;
}

/// The terms are the iterator's inputs, and then the numbers.
void map_iterator(Iterator& iterator, Op op, Numbers numbers = {},
                  std::optional<at::ScalarType> type = {}) {
  Terms terms;
  for (int k = iterator.noutputs(); k < iterator.ntensors(); ++k) terms.add(iterator.tensor(k));
  const at::ScalarType dtype = type ? *type : iterator.common_dtype();
  for (const at::Scalar& number : numbers) terms.add(fitting(number, dtype));
  map_into(iterator.tensor(0), op, terms, dtype);
}

template <Op kOp, typename Given, typename... Parameters>
void mapping(Given& iterator, Parameters... parameters) {
  map_iterator(iterator, kOp, {std::move(parameters)...});
}

template <Op kOp>
void serve(auto& stub) {
  set_stub(stub, mapping<kOp>);
}

/// A GPU cannot raise for an element of a tensor, whose quotient is then 0.
template <Op kOp>
void divide(Iterator& iterator) {
  const Tensor& divisor = iterator.tensor(2);
  TORCH_CHECK(!at::isIntegralType(iterator.common_dtype(), true) || iterator.numel() == 0 ||
                  !is_host_number(divisor) || divisor.to(iterator.common_dtype()).item().toBool(),
              "ZeroDivisionError");
  map_iterator(iterator, kOp);
}

/// These exponents are quicker, and have PyTorch's results at -0.0 and at -inf.
void raise_to(Iterator& iterator, const at::Scalar& exponent) {
  constexpr std::pair<double, Op> kShortcuts[] = {
      {2, Op::Square}, {3, Op::Cube}, {0.5, Op::Sqrt}, {-0.5, Op::Rsqrt}, {-1, Op::Reciprocal}};
  for (const auto& [number, op] : kShortcuts) {
    if (exponent.equal(number)) return map_iterator(iterator, op);
  }
  map_iterator(iterator, Op::Power, {exponent});
}

void replace_nonfinite(Iterator& iterator, std::optional<double> nan,
                       std::optional<double> positive, std::optional<double> negative) {
  const double largest = AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, c10::toRealValueType(iterator.dtype()), "nan_to_num",
      [] { return static_cast<double>(std::numeric_limits<scalar_t>::max()); });
  map_iterator(iterator, Op::NanToNum,
               {nan.value_or(0), positive.value_or(largest), negative.value_or(-largest)});
}

void serve_arithmetic() {
  using namespace at::native;
  using enum Op;
  serve<Add>(add_stub);
  serve<Multiply>(mul_stub);
  serve<Divide>(div_true_stub);
  serve<Negate>(neg_stub);
  serve<Abs>(abs_stub);
  serve<Signum>(sign_stub);
  serve<Signum>(sgn_stub);
  serve<HasSignBit>(signbit_stub);
  serve<CopySign>(copysign_stub);
  serve<Reciprocal>(reciprocal_stub);
  serve<AddProduct>(addcmul_stub);
  serve<AddQuotient>(addcdiv_stub);
  serve<Lerp>(lerp_kernel_scalar_weight);
  serve<Lerp>(lerp_kernel_tensor_weight);
  serve<Power>(pow_tensor_tensor_stub);
  serve<Gcd>(gcd_stub);
  serve<Lcm>(lcm_stub);
  serve<Floor>(floor_stub);
  serve<Ceil>(ceil_stub);
  serve<Trunc>(trunc_stub);
  serve<Round>(round_stub);
  serve<Frac>(frac_stub);
  serve<NextAfter>(nextafter_stub);
#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR > 10  // Before that it is a power and a product.
  serve<Ldexp>(ldexp_stub);
#endif
  serve<Angle>(angle_stub);
  serve<RenormFactor>(renorm_scale_factor_stub);
  set_stub(div_floor_stub, divide<FloorDivide>);
  set_stub(div_trunc_stub, divide<TruncDivide>);
  set_stub(remainder_stub, divide<Remainder>);
  set_stub(fmod_stub, divide<Fmod>);
  set_stub(pow_tensor_scalar_stub, raise_to);
  set_stub(nan_to_num_stub, replace_nonfinite);
  set_stub(round_decimals_stub, [](Iterator& iterator, int64_t decimals) {
    map_iterator(iterator, RoundDecimals, {std::pow(10.0, std::abs(decimals)), decimals});
  });
  set_stub(frexp_stub, [](Iterator& iterator) {
    map_into(iterator.tensor(1), Exponent, Terms(iterator.tensor(2)), iterator.dtype());
    map_iterator(iterator, Mantissa);
  });
  set_stub(complex_stub,
           [](auto& iterator) { map_iterator(iterator, Rectangular, {}, iterator.dtype()); });
  set_stub(polar_stub, [](auto& iterator) { map_iterator(iterator, Polar, {}, iterator.dtype()); });
  set_stub(conj_physical_stub,
           [](Iterator& iterator) { iterator.tensor(0).copy_(iterator.tensor(1).conj()); });
}

const Fronts arithmetic{
    {"add",        "sub",     "rsub",    "mul",   "div",           "floor_divide", "remainder",
     "fmod",       "neg",     "abs",     "sign",  "sgn",           "signbit",      "copysign",
     "reciprocal", "addcmul", "addcdiv", "lerp",  "pow",           "gcd",          "lcm",
     "floor",      "ceil",    "trunc",   "round", "frac",          "nextafter",    "frexp",
     "nan_to_num", "angle",   "complex", "polar", "conj_physical", "renorm"},
    serve_arithmetic};

void serve_logic() {
  using namespace at::native;
  using enum Op;
  serve<Equal>(eq_stub);
  serve<NotEqual>(ne_stub);
  serve<Less>(lt_stub);
  serve<LessEqual>(le_stub);
  serve<Greater>(gt_stub);
  serve<GreaterEqual>(ge_stub);
  serve<Maximum>(maximum_stub);
  serve<Minimum>(minimum_stub);
  serve<MaximumNumber>(fmax_stub);
  serve<MinimumNumber>(fmin_stub);
  serve<Clamp>(clamp_stub);
  serve<Clamp>(clamp_scalar_stub);
  serve<Maximum>(clamp_min_scalar_stub);
  serve<Minimum>(clamp_max_scalar_stub);
  serve<Heaviside>(heaviside_stub);
  serve<LogicalNot>(logical_not_stub);
  serve<LogicalAnd>(logical_and_stub);
  serve<LogicalOr>(logical_or_stub);
  serve<LogicalXor>(logical_xor_stub);
  serve<BitNot>(bitwise_not_stub);
  serve<BitAnd>(bitwise_and_stub);
  serve<BitOr>(bitwise_or_stub);
  serve<BitXor>(bitwise_xor_stub);
  serve<ShiftLeft>(lshift_stub);
  serve<ShiftRight>(rshift_stub);
  set_stub(isposinf_stub, [](Iterator& iterator) {
    map_iterator(iterator, Equal, {kInfinite}, iterator.input_dtype());
  });
  set_stub(isneginf_stub, [](Iterator& iterator) {
    map_iterator(iterator, Equal, {-kInfinite}, iterator.input_dtype());
  });
  set_stub(where_kernel,
           [](auto& iterator) { map_iterator(iterator, Where, {}, iterator.dtype()); });
}

const Fronts logic{{"eq",
                    "ne",
                    "lt",
                    "le",
                    "gt",
                    "ge",
                    "maximum",
                    "minimum",
                    "fmax",
                    "fmin",
                    "clamp",
                    "clamp_min",
                    "clamp_max",
                    "heaviside",
                    "logical_not",
                    "logical_and",
                    "logical_or",
                    "logical_xor",
                    "bitwise_not",
                    "bitwise_and",
                    "bitwise_or",
                    "bitwise_xor",
                    "bitwise_left_shift",
                    "bitwise_right_shift",
                    "__lshift__",
                    "__ilshift__",
                    "__rshift__",
                    "__irshift__",
                    "isnan",
                    "isposinf",
                    "isneginf",
                    "where"},
                   serve_logic};

void serve_functions() {
  using namespace at::native;
  using enum Op;
  serve<Sqrt>(sqrt_stub);
  serve<Rsqrt>(rsqrt_stub);
  serve<Hypot>(hypot_stub);
  serve<Exp>(exp_stub);
  serve<Exp2>(exp2_stub);
  serve<Expm1>(expm1_stub);
  serve<Log>(log_stub);
  serve<Log2>(log2_stub);
  serve<Log10>(log10_stub);
  serve<Log1p>(log1p_stub);
  serve<LogAddExp>(logaddexp_stub);
  serve<LogAddExp2>(logaddexp2_stub);
  serve<Xlogy>(xlogy_stub);
  serve<Xlog1py>(xlog1py_stub);
  serve<Logit>(logit_stub);
  serve<LogitBackward>(logit_backward_stub);
  serve<Sin>(sin_stub);
  serve<Cos>(cos_stub);
  serve<Tan>(tan_stub);
  serve<Sinc>(sinc_stub);
  serve<Asin>(asin_stub);
  serve<Acos>(acos_stub);
  serve<Atan>(atan_stub);
  serve<Atan2>(atan2_stub);
  serve<Sinh>(sinh_stub);
  serve<Cosh>(cosh_stub);
  serve<Tanh>(tanh_stub);
  serve<TanhBackward>(tanh_backward_stub);
  serve<Asinh>(asinh_stub);
  serve<Acosh>(acosh_stub);
  serve<Atanh>(atanh_stub);
  serve<Erf>(erf_stub);
  serve<Erfc>(erfc_stub);
  serve<Erfinv>(erfinv_stub);
  serve<Lgamma>(lgamma_stub);
  serve<Digamma>(digamma_stub);
}

const Fronts functions{
    {"sqrt",     "rsqrt",          "hypot", "exp",       "exp2",       "expm1",  "log",
     "log2",     "log10",          "log1p", "logaddexp", "logaddexp2", "xlogy",  "special_xlog1py",
     "logit",    "logit_backward", "sin",   "cos",       "tan",        "sinc",   "asin",
     "acos",     "atan",           "atan2", "sinh",      "cosh",       "tanh",   "tanh_backward",
     "asinh",    "acosh",          "atanh", "erf",       "erfc",       "erfinv", "lgamma",
     "mvlgamma", "digamma"},
    serve_functions};

void serve_activations() {
  using namespace at::native;
  using enum Op;
  serve<Sigmoid>(sigmoid_stub);
  serve<SigmoidBackward>(sigmoid_backward_stub);
  serve<Threshold>(threshold_stub);
  serve<HardtanhBackward>(hardtanh_backward_stub);
  serve<Silu>(silu_stub);
  serve<SiluBackward>(silu_backward_stub);
  serve<Mish>(mish_stub);
  serve<MishBackward>(mish_backward_stub);
  serve<Softplus>(softplus_stub);
  serve<SoftplusBackward>(softplus_backward_stub);
  serve<Elu>(elu_stub);
  serve<LeakyRelu>(leaky_relu_stub);
  serve<LeakyRelu>(prelu_stub);
  serve<LeakyReluBackward>(leaky_relu_backward_stub);
  serve<Hardsigmoid>(hardsigmoid_stub);
  serve<HardsigmoidBackward>(hardsigmoid_backward_stub);
  serve<Hardswish>(hardswish_stub);
  serve<HardswishBackward>(hardswish_backward_stub);
  serve<Hardshrink>(hardshrink_stub);
  serve<Softshrink>(softshrink_stub);
  serve<ShrinkBackward>(shrink_backward_stub);
  serve<SquaredError>(mse_stub);
  serve<ScaledDifference>(mse_backward_stub);
  serve<HuberBackward>(smooth_l1_backward_stub);
  set_stub(elu_backward_stub,
           [](Iterator& iterator, const at::Scalar& alpha, const at::Scalar& scale,
              const at::Scalar& input_scale, bool has_result) {
             map_iterator(iterator, has_result ? EluBackwardFromResult : EluBackward,
                          {alpha, scale, input_scale});
           });
  set_stub(smooth_l1_stub,
           [](Iterator& iterator, double beta) { map_iterator(iterator, Huber, {beta, 1}); });
  set_stub(huber_stub,
           [](auto& iterator, double delta) { map_iterator(iterator, Huber, {delta, delta}); });
  set_stub(huber_backward_stub, [](auto& iterator, const at::Scalar& norm, double delta) {
    map_iterator(iterator, HuberBackward, {norm.toDouble() * delta, delta});
  });
}

const Fronts activations{{"sigmoid",
                          "sigmoid_backward",
                          "relu",
                          "threshold",
                          "threshold_backward",
                          "hardtanh",
                          "hardtanh_backward",
                          "silu",
                          "silu_backward",
                          "mish",
                          "mish_backward",
                          "softplus",
                          "softplus_backward",
                          "elu",
                          "elu_backward",
                          "leaky_relu",
                          "leaky_relu_backward",
                          "_prelu_kernel",
                          "hardsigmoid",
                          "hardsigmoid_backward",
                          "hardswish",
                          "hardswish_backward",
                          "hardshrink",
                          "hardshrink_backward",
                          "softshrink",
                          "softshrink_backward",
                          "mse_loss",
                          "mse_loss_backward",
                          "smooth_l1_loss",
                          "smooth_l1_loss_backward",
                          "huber_loss",
                          "huber_loss_backward"},
                         serve_activations};

// The CPU has fronts of its own for the rest.

/// Into a result like `meta`. The inputs come first among the terms.
template <typename... Inputs>
const Tensor& map_like(Call& call, const Tensor& meta, Op op, const Inputs&... inputs) {
  const Tensor& out = result_like(call, meta);
  at::assert_no_internal_overlap(out);
  (call.check_no_partial_overlap(inputs), ...);
  map_into(out, op, Terms(inputs...));
  return out;
}

// The iterator of PyTorch's front borrows halves that are gone by the time it calls its stub.
const Tensor& run_glu(Call& call, const Tensor& self, int64_t dim) {
  const Tensor meta = at::meta::glu(self, dim);
  const int64_t half = self.size(dim) / 2;
  return map_like(call, meta, Op::Glu, self.narrow(dim, 0, half), self.narrow(dim, half, half));
}

bool is_approximate(std::string_view gelu) {
  return at::native::get_gelutype_enum(gelu) == at::native::GeluType::Tanh;
}

const Tensor& run_gelu(Call& call, const Tensor& self, std::string_view kind) {
  return map_like(call, at::meta::gelu(self, kind), is_approximate(kind) ? Op::GeluTanh : Op::Gelu,
                  self);
}

const Tensor& run_gelu_backward(Call& call, const Tensor& grad, const Tensor& self,
                                std::string_view kind) {
  return map_like(call, at::meta::gelu_backward(grad, self, kind),
                  is_approximate(kind) ? Op::GeluTanhBackward : Op::GeluBackward, grad, self);
}

/// Only the CPU keeps a buffer for the backward pass.
std::tuple<Tensor, Tensor> run_log_sigmoid(Call& call, const Tensor& self) {
  const Tensor& out = map_like(call, at::meta::neg(self), Op::LogSigmoid, self);
  return {out, call.result({0}, self.scalar_type())};
}

const Tensor& run_log_sigmoid_backward(Call& call, const Tensor& grad, const Tensor& self,
                                       const Tensor& /*buffer*/) {
  return map_like(call, at::meta::mul(grad, self), Op::LogSigmoidBackward, grad, self);
}

/// A borrowed front shapes a new result twice. So the commonest calls skip it, and save a
/// microsecond.
template <auto kMeta, Op kOp>
struct Direct;

template <typename... Inputs, Tensor (*kMeta)(Inputs...), Op kOp>
struct Direct<kMeta, kOp> {
  static const Tensor& run(Call& call, Inputs... inputs) {
    const Tensor& out = result_like(call, kMeta(inputs...));
    map_into(out, kOp, Terms(inputs...));
    return out;
  }
};

template <auto kMeta, Op kOp>
constexpr Row direct(const char* name) noexcept {
  return row<Direct<kMeta, kOp>::run>(name, kVk, {Reason::Devices});  // `meta` checks those.
}

// `at::meta::add` does not check `alpha` as the devices do.
Tensor add_meta(const Tensor& a, const Tensor& b, const at::Scalar& alpha) {
  if (!alpha.isIntegral(false) || !alpha.equal(1)) {
    const at::ScalarType dtype = at::result_type(a, b);
    at::native::alpha_check(dtype, fitting(alpha, dtype));
  }
  return at::meta::add(a, b, alpha);
}

using Binary = Tensor (*)(const Tensor&, const Tensor&);

const Rows pointwise_rows{
    direct<add_meta, Op::Add>("add.Tensor"),
    direct<at::meta::mul, Op::Multiply>("mul.Tensor"),
    direct<static_cast<Binary>(at::meta::div), Op::Divide>("div.Tensor"),
    direct<at::meta::tanh, Op::Tanh>("tanh"),
    direct<at::meta::sigmoid, Op::Sigmoid>("sigmoid"),
    direct<at::meta::silu, Op::Silu>("silu"),
    direct<at::meta::silu_backward, Op::SiluBackward>("silu_backward"),
    direct<at::meta::rsqrt, Op::Rsqrt>("rsqrt"),
    direct<at::meta::neg, Op::Negate>("neg"),
    row<run_glu, Form::Out>("glu.out", kVk),
    row<run_gelu>("gelu", kVk),
    row<run_gelu, Form::Out>("gelu.out", kVk),
    row<run_gelu_backward>("gelu_backward", kVk),
    row<run_gelu_backward, Form::Out>("gelu_backward.grad_input", kVk),
    row<run_log_sigmoid>("log_sigmoid_forward", kVk),
    row<run_log_sigmoid, Form::Out>("log_sigmoid_forward.output", kVk),
    row<run_log_sigmoid_backward>("log_sigmoid_backward", kVk),
};

}  // namespace

void map_into(const Tensor& out, Op op, const Terms& terms, std::optional<at::ScalarType> type) {
  translating([&] {
    math::map(write(out), op, dtype_of(type.value_or(out.scalar_type())), terms, stub_stream(out));
  });
}

}  // namespace strew::bridge::vk
