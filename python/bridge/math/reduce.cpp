// PyTorch's reductions and scans.
#include "strew/detail/math/reduce.h"

#include <ATen/native/ReduceAllOps.h>
#include <ATen/native/ReduceOps.h>
#include <ATen/native/ReduceOpsUtils.h>
#include <ATen/native/TensorCompare.h>

#include "math/terms.h"

namespace strew::bridge::vk {
namespace {

using at::native::DimMask;
using math::Fold;

DimMask only(int64_t dim) { return DimMask().set(dim); }

/// `result` with all of its input's `rank` dimensions, whether or not it has kept the reduced ones.
View with_kept_dims(const Tensor& result, int64_t rank, DimMask reduced) {
  View view = write(result);
  if (result.dim() == rank) return view;
  at::DimVector shape(rank, 1);
  at::DimVector strides(rank, 0);
  for (int64_t d = 0, own = 0; d < rank; ++d) {
    if (reduced[d]) continue;
    shape[d] = result.size(own);
    strides[d] = result.stride(own++);
  }
  return {view.data(), view.dtype(), Layout(ints_of(shape), ints_of(strides)), view.device()};
}

void reduce_into(const View& out, Fold fold, DType type, const Tensor& x,
                 const math::FoldOptions& options = {}) {
  // The library would take a dimension that repeats for one that is reduced.
  for (const View* result : {&out, options.second}) {
    for (int d = 0; result != nullptr && d < result->rank(); ++d) {
      TORCH_CHECK(result->size(d) <= 1 || result->stride(d) != 0,
                  "unsupported operation: more than one element of the written-to tensor refers to "
                  "a single memory location");
    }
  }
  translating([&] { math::reduce(out, fold, type, read(x), options, stub_stream(x)); });
}

void reduce_iterator(at::TensorIterator& iterator, Fold fold,
                     const math::FoldOptions& options = {}) {
  const Tensor& x = iterator.tensor(1);
  // An integer that is accumulated in its own dtype wraps the same as it would at the end.
  reduce_into(write(iterator.tensor(0)), fold, dtype_of(x), x, options);
}

template <Fold kFold>
void plain_reduction(at::TensorIterator& iterator) {
  reduce_iterator(iterator, kFold);
}

/// The result may be uint8, and is 0 or 1 all the same.
template <Fold kFold>
void all_or_any(at::TensorIterator& iterator) {
  const View out = write(iterator.tensor(0));
  reduce_into({out.data(), DType::Bool, out.layout(), out.device()}, kFold, DType::Int32,
              iterator.tensor(1));
}

template <Fold kFold>
void arg_extreme(at::TensorIterator& iterator) {
  const Tensor& x = iterator.tensor(1);
  const View positions = write(iterator.tensor(0));
  const View no_values(nullptr, dtype_of(x), Layout(), positions.device());
  reduce_into(no_values, kFold, dtype_of(x), x, {.second = &positions});
}

template <Fold kFold>
void extreme_along(const Tensor& values, const Tensor& positions, const Tensor& x, int64_t dim,
                   bool /*keeps*/) {
  const View second = with_kept_dims(positions, x.dim(), only(dim));
  reduce_into(with_kept_dims(values, x.dim(), only(dim)), kFold, dtype_of(x), x,
              {.second = &second});
}

template <Fold kFold>
void extreme_of_all(Tensor& out, const Tensor& x) {
  reduce_into(with_kept_dims(out, x.dim(), ~DimMask()), kFold, dtype_of(x), x);
}

void min_and_max(const Tensor& x, DimMask reduced, Tensor& least, Tensor& greatest) {
  if (x.numel() == 0) return;
  reduce_into(with_kept_dims(least, x.dim(), reduced), Fold::Least, dtype_of(x), x);
  reduce_into(with_kept_dims(greatest, x.dim(), reduced), Fold::Greatest, dtype_of(x), x);
}

void mean(at::TensorIterator& iterator) {
  reduce_iterator(
      iterator, Fold::Total,
      {.divisor = static_cast<double>(iterator.numel()) / iterator.num_output_elements()});
}

template <bool kTakesRoot>
void norm(at::TensorIterator& iterator, const at::Scalar& order) {
  const double p = order.toDouble();
  const Tensor& out = iterator.tensor(0);
  if (iterator.numel() == 0) return void(out.fill_(p < 0 ? INFINITY : 0));
  Fold fold =
      p == 0 ? Fold::NonZeros : (p == 1 ? Fold::Norm1 : (p == 2 ? Fold::Norm2 : Fold::NormP));
  if (std::isinf(p)) fold = p > 0 ? Fold::GreatestMagnitude : Fold::LeastMagnitude;
  const Tensor& x = iterator.tensor(1);
  const Tensor real = x.is_complex() ? x.abs() : x;
  reduce_into(write(out), fold, p == 0 ? DType::Int64 : dtype_of(real), real,
              {.exponent = p, .takes_root = kTakesRoot});
}

void scan_into(const Tensor& out, const Tensor& positions, Fold fold, const Tensor& x,
               int64_t dim) {
  at::assert_no_internal_overlap(out);
  const bool overlaps = out.is_alias_of(x) &&
                        !(out.const_data_ptr() == x.const_data_ptr() && have_one_layout(out, x));
  const Tensor in = overlaps ? x.clone() : x;
  translating([&] {
    math::scan(write(out), OptionalView(positions).get(), fold, read(in),
               at::maybe_wrap_dim(dim, x.dim()), stub_stream(out));
  });
}

template <Fold kFold>
void plain_scan(const Tensor& out, const Tensor& x, int64_t dim) {
  scan_into(out, {}, kFold, x, dim);
}

void serve_reductions() {
  using namespace at::native;
  using enum Fold;

  set_stub(sum_stub, plain_reduction<Total>);
  set_stub(nansum_stub, plain_reduction<NanTotal>);
  set_stub(prod_stub, plain_reduction<Product>);
  set_stub(mean_stub, vk::mean);
  set_stub(norm_stub, vk::norm<true>);
  set_stub(and_stub, all_or_any<AllNonZero>);
  set_stub(or_stub, all_or_any<NonZeros>);
  set_stub(min_values_stub, plain_reduction<Least>);
  set_stub(max_values_stub, plain_reduction<Greatest>);
  set_stub(argmin_stub, arg_extreme<LeastAt>);
  set_stub(argmax_stub, arg_extreme<GreatestAt>);
  set_stub(min_stub, extreme_along<LeastAt>);
  set_stub(max_stub, extreme_along<GreatestAt>);
  set_stub(min_all_stub, extreme_of_all<Least>);
  set_stub(max_all_stub, extreme_of_all<Greatest>);
  set_stub(aminmax_stub,
           [](const Tensor& x, int64_t dim, bool /*keeps*/, Tensor& least, Tensor& greatest) {
             min_and_max(x, only(at::maybe_wrap_dim(dim, x.dim())), least, greatest);
           });
  set_stub(aminmax_allreduce_stub, [](const Tensor& x, Tensor& least, Tensor& greatest) {
    min_and_max(x, ~DimMask(), least, greatest);
  });
  set_stub(cumsum_stub, plain_scan<Total>);
  set_stub(cumprod_stub, plain_scan<Product>);
}

const Fronts reductions{
    {"nansum", "prod", "mean", "norm", "linalg_vector_norm", "all", "any", "amin", "amax", "argmin",
     "argmax", "min", "max", "aminmax", "_aminmax", "cumsum", "cumprod"},
    serve_reductions};

// The fronts of the rest are the CPU's own, or refuse other devices.

/// PyTorch's front would first copy integers to int64.
const Tensor& run_sum(Call& call, const Tensor& self, at::OptionalIntArrayRef dims, bool keeps,
                      std::optional<at::ScalarType> dtype) {
  const Tensor like = at::meta::sum(self, dims, keeps, dtype ? dtype : call.out_dtype());
  const Tensor& out = call.result(like.sizes(), like.scalar_type());
  at::assert_no_internal_overlap(out);
  if (self.numel() == 0) return out.zero_();
  reduce_into(with_kept_dims(out, self.dim(), at::native::make_dim_mask(dims, self.dim())),
              Fold::Total, dtype_of(out), self);
  return out;
}

template <bool kTakesRoot, bool kGivesMean>
auto moments(Call& call, const Tensor& self, at::OptionalIntArrayRef dims,
             const std::optional<at::Scalar>& correction, bool keeps) {
  TORCH_CHECK(self.is_floating_point() || self.is_complex(),
              "std and var only support floating point and complex dtypes");
  const at::ScalarType dtype = call.out_dtype().value_or(self.scalar_type());
  if (self.is_complex() || !at::isFloatingType(dtype))
    call.reject(Reason::Unsupported, "strew takes real floats");
  const DimMask reduced = at::native::make_dim_mask(dims, self.dim());
  const at::DimVector shape = at::native::shape_from_dim_mask(self, reduced, keeps);
  const Tensor& variances = call.result(shape, dtype);
  const Tensor means = kGivesMean ? call.result(shape, dtype) : Tensor();
  const double freedom =
      static_cast<double>(self.numel()) / std::max<int64_t>(variances.numel(), 1) -
      correction.value_or(1).toDouble();
  if (freedom <= 0) {
    TORCH_WARN(
        kTakesRoot ? "std" : "var", kGivesMean ? "_mean" : "",
        "(): degrees of freedom is <= 0. Correction should be strictly less than the reduction "
        "factor (input numel divided by output numel).");
  }
  if (self.numel() == 0) {
    variances.fill_(NAN);
    if (kGivesMean) means.fill_(NAN);
  } else {
    const View second = with_kept_dims(kGivesMean ? means : variances, self.dim(), reduced);
    reduce_into(with_kept_dims(variances, self.dim(), reduced), Fold::Moments, dtype_of(self), self,
                {.second = kGivesMean ? &second : nullptr,
                 .divisor = std::max(freedom, 0.0),
                 .takes_root = kTakesRoot});
  }
  return std::pair(&variances, means);
}

template <bool kTakesRoot>
const Tensor& run_variance(Call& call, const Tensor& self, at::OptionalIntArrayRef dims,
                           const std::optional<at::Scalar>& correction, bool keeps) {
  return *moments<kTakesRoot, false>(call, self, dims, correction, keeps).first;
}

template <bool kTakesRoot>
std::tuple<Tensor, Tensor> run_variance_and_mean(Call& call, const Tensor& self,
                                                 at::OptionalIntArrayRef dims,
                                                 const std::optional<at::Scalar>& correction,
                                                 bool keeps) {
  const auto [variances, means] = moments<kTakesRoot, true>(call, self, dims, correction, keeps);
  return {*variances, means};
}

const Tensor& run_count_nonzero(Call& call, const Tensor& self, at::IntArrayRef dims) {
  const DimMask reduced = at::native::make_dim_mask(dims, self.dim());
  const Tensor& out = call.result(at::native::shape_from_dim_mask(self, reduced, false), at::kLong);
  if (self.numel() == 0) return out.zero_();
  reduce_into(with_kept_dims(out, self.dim(), reduced), Fold::NonZeros, DType::Int64, self);
  return out;
}

bool run_equal(Call& /*call*/, const Tensor& self, const Tensor& other) {
  return self.sizes() == other.sizes() && self.eq(other).all().item().toBool();
}

/// Its caller has shaped the results.
template <Fold kFold>
void run_running_extreme(Call& /*call*/, const Tensor& self, Tensor& values, Tensor& positions,
                         int64_t dim) {
  scan_into(values, positions, kFold, self, dim);
}

const Tensor& run_logcumsumexp(Call& call, const Tensor& self, int64_t dim) {
  const int axis = call.dim(dim, self);
  const Tensor& out = call.result(self.sizes(), self.scalar_type());
  scan_into(out, {}, Fold::LogSumExp, self, axis);
  return out;
}

const Rows reduce_rows{
    row<run_sum>("sum.dim_IntList", kVk),
    row<run_sum, Form::Out>("sum.IntList_out", kVk),
    row<run_variance<false>>("var.correction", kVk),
    row<run_variance<false>, Form::Out>("var.correction_out", kVk),
    row<run_variance<true>>("std.correction", kVk),
    row<run_variance<true>, Form::Out>("std.correction_out", kVk),
    row<run_variance_and_mean<false>>("var_mean.correction", kVk),
    row<run_variance_and_mean<true>>("std_mean.correction", kVk),
    row<run_count_nonzero>("count_nonzero.dim_IntList", kVk),
    row<run_equal>("equal", kVk),
    row<run_running_extreme<Fold::LeastAt>>("_cummin_helper", kVk),
    row<run_running_extreme<Fold::GreatestAt>>("_cummax_helper", kVk),
    row<run_logcumsumexp>("_logcumsumexp", kVk),
    row<run_logcumsumexp, Form::Out>("_logcumsumexp.out", kVk),
};

}  // namespace
}  // namespace strew::bridge::vk
