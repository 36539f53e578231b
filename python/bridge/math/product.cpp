// Products of matrices and vectors.
#include "strew/detail/math/product.h"

#include <ATen/MemoryOverlap.h>

#include "math/terms.h"

namespace strew::bridge::vk {
namespace {

/// What `addmm` and its kin add.
struct Addend {
  const Tensor& tensor;
  const at::Scalar& beta;
  const at::Scalar& alpha;
};

/// Which of the factors are vectors.
enum class Vectors : uint8_t { None, Second, Both };

bool may_overlap(const Tensor& a, const Tensor& b) {
  return a.is_alias_of(b) && at::get_overlap_status(a, b) != at::MemOverlapStatus::No;
}

/// A vector becomes a row or a column.
template <typename Seen>
Seen as_matrix(const Seen& view, bool has_rows, bool has_columns) {
  if (has_rows && has_columns) return view;
  const int64_t size = view.rank() == 0 ? 1 : view.size(0);
  const int64_t stride = view.rank() == 0 ? 0 : view.stride(0);
  return {view.data(), view.dtype(),
          has_rows ? Layout({size, 1}, {stride, 0}) : Layout({1, size}, {0, stride}),
          view.device()};
}

Tensor unconjugated(const Tensor& tensor) {
  return tensor.is_conj() ? tensor.resolve_conj() : tensor;
}

void launch_product(Call& call, const Tensor& out, const Tensor& a, const Tensor& b,
                    const Addend* addend, Vectors vectors) {
  const bool has_rows = vectors != Vectors::Both;
  const bool has_columns = vectors == Vectors::None;
  math::Epilogue epilogue;
  Tensor terms;
  std::optional<ConstView> view;
  if (addend != nullptr) epilogue = {nullptr, scalar_of(addend->alpha), scalar_of(addend->beta)};
  // With a `beta` of 0, NaN in the addend is ignored.
  if (addend != nullptr && addend->beta.toBool()) {
    terms = unconjugated(addend->tensor);
    epilogue.addend = &view.emplace(as_matrix(read(terms), true, has_columns));
  }
  math::multiply(as_matrix(write(out), has_rows, has_columns),
                 as_matrix(read(unconjugated(a)), has_rows, true),
                 as_matrix(read(unconjugated(b)), true, has_columns), epilogue, call.stream());
}

void multiply_into(Call& call, const Tensor& out, const Tensor& a, const Tensor& b,
                   const Addend* addend = nullptr, Vectors vectors = Vectors::None) {
  call.check_same_dtype("the first factor", a, "the second", b);
  if (addend != nullptr) call.check_same_dtype("the addend", addend->tensor, "a factor", b);
  if (a.scalar_type() == at::kBool) call.reject(Reason::DType, "it is not implemented for Bool");
  at::assert_no_internal_overlap(out);
  if (out.numel() == 0) return;
  if (a.numel() == 0 || (addend != nullptr && !addend->alpha.toBool())) {
    addend != nullptr && addend->beta.toBool() ? out.copy_(addend->tensor.mul(addend->beta))
                                               : out.zero_();
    return;
  }
  const bool is_hazardous =
      may_overlap(out, a) || may_overlap(out, b) || out.is_conj() ||
      (addend != nullptr && !addend->tensor.is_same(out) && may_overlap(out, addend->tensor));
  const Tensor made = is_hazardous ? call.empty(out.sizes(), out.scalar_type()) : out;
  launch_product(call, made, a, b, addend, vectors);
  if (is_hazardous) out.copy_(made);
}

template <Tensor (*kMeta)(const Tensor&, const Tensor&)>
const Tensor& run_product(Call& call, const Tensor& a, const Tensor& b) {
  const Tensor& out = result_like(call, kMeta(a, b));
  multiply_into(call, out, a, b);
  return out;
}

template <Tensor (*kMeta)(const Tensor&, const Tensor&, const Tensor&, const at::Scalar&,
                          const at::Scalar&),
          Vectors kVectors = Vectors::None>
const Tensor& run_added_product(Call& call, const Tensor& self, const Tensor& a, const Tensor& b,
                                const at::Scalar& beta, const at::Scalar& alpha) {
  const Tensor& out = result_like(call, kMeta(self, a, b, beta, alpha));
  if (!at::is_expandable_to(self.sizes(), out.sizes())) {
    call.reject(Reason::Shape, "the addend is ", self.sizes(), "; it must broadcast to ",
                out.sizes());
  }
  TORCH_CHECK(out.is_complex() || !(alpha.isComplex() || beta.isComplex()),
              "alpha and beta must be real, as the tensors are");
  const Addend addend{self, beta, alpha};
  multiply_into(call, out, a, b, &addend, kVectors);
  return out;
}

const Tensor& run_activated_product(Call& call, const Tensor& self, const Tensor& a,
                                    const Tensor& b, const at::Scalar& beta,
                                    const at::Scalar& alpha, bool is_gelu) {
  const Tensor& out = run_added_product<at::meta::addmm>(call, self, a, b, beta, alpha);
  is_gelu ? map_into(out, Op::Gelu, Terms(out)) : void(out.relu_());
  return out;
}

/// An input in `out_dtype`. Products of 16-bit floats are exact in float32, so a cast loses
/// nothing.
Tensor widened(const Call& call, const Tensor& input, at::ScalarType dtype) {
  const at::ScalarType own = input.scalar_type();
  if (dtype != own && (dtype != at::kFloat || (own != at::kHalf && own != at::kBFloat16))) {
    call.reject(Reason::WrongDType, "out_dtype is ", dtype, " and an input is ", own,
                "; it must be the same, or Float for 16-bit floats");
  }
  return input.to(dtype);
}

template <Tensor (*kMeta)(const Tensor&, const Tensor&)>
const Tensor& run_wide_product(Call& call, const Tensor& a, const Tensor& b, at::ScalarType dtype) {
  call.check_same_dtype("the first factor", a, "the second", b);
  return run_product<kMeta>(call, widened(call, a, dtype), widened(call, b, dtype));
}

template <Tensor (*kMeta)(const Tensor&, const Tensor&, const Tensor&, const at::Scalar&,
                          const at::Scalar&)>
const Tensor& run_wide_added_product(Call& call, const Tensor& self, const Tensor& a,
                                     const Tensor& b, at::ScalarType dtype, const at::Scalar& beta,
                                     const at::Scalar& alpha) {
  call.check_same_dtype("the first factor", a, "the second", b);
  return run_added_product<kMeta>(call, widened(call, self, dtype), widened(call, a, dtype),
                                  widened(call, b, dtype), beta, alpha);
}

template <bool kConjugates>
const Tensor& run_dot(Call& call, const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.dim() == 1 && b.dim() == 1, "1D tensors expected, but got ", a.dim(), "D and ",
              b.dim(), "D tensors");
  TORCH_CHECK(a.numel() == b.numel(), "inconsistent tensor size: ", a.numel(), " and ", b.numel(),
              " elements");
  const Tensor& out = call.result({}, a.scalar_type());
  multiply_into(call, out, kConjugates ? a.conj() : a, b, nullptr, Vectors::Both);
  return out;
}

const Fronts product_fronts({"addbmm"}, nullptr);

const Rows product_rows{
    row<run_product<at::meta::mm>>("mm", kVk),
    row<run_product<at::meta::mm>, Form::Out>("mm.out", kVk),
    row<run_product<at::meta::bmm>>("bmm", kVk),
    row<run_product<at::meta::bmm>, Form::Out>("bmm.out", kVk),
    row<run_added_product<at::meta::addmm>>("addmm", kVk),
    row<run_added_product<at::meta::addmm>, Form::Out>("addmm.out", kVk),
    row<run_added_product<at::meta::baddbmm>, Form::Out>("baddbmm.out", kVk),
    row<run_added_product<at::meta::addmv, Vectors::Second>, Form::Out>("addmv.out", kVk),
    row<run_activated_product, Form::Out>("_addmm_activation.out", kVk),
    row<run_wide_product<at::meta::mm>>("mm.dtype", kVk),
    row<run_wide_product<at::meta::mm>, Form::Out>("mm.dtype_out", kVk),
    row<run_wide_product<at::meta::bmm>>("bmm.dtype", kVk),
    row<run_wide_product<at::meta::bmm>, Form::Out>("bmm.dtype_out", kVk),
    row<run_wide_added_product<at::meta::addmm>>("addmm.dtype", kVk),
    row<run_wide_added_product<at::meta::addmm>, Form::Out>("addmm.dtype_out", kVk),
    row<run_wide_added_product<at::meta::baddbmm>>("baddbmm.dtype", kVk),
    row<run_wide_added_product<at::meta::baddbmm>, Form::Out>("baddbmm.dtype_out", kVk),
    row<run_dot<false>>("dot", kVk),
    row<run_dot<true>>("vdot", kVk),
};

}  // namespace
}  // namespace strew::bridge::vk
