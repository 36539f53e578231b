// PyTorch's gathers and scatters whose indices do not wrap.
#include <cmath>

#include "aten/copy.h"
#include "strew/detail/host.h"

namespace strew::bridge {
namespace {

/// The dtype of an empty index does not matter, unless it is a list of slices.
void check_index(const Call& call, const Tensor& index, bool lists_slices) {
  if (lists_slices && index.dim() > 1) {
    call.reject(Reason::Dimension, "index is ", index.sizes(), "; its rank must be 0 or 1");
  }
  if (!has_index_dtype(index) && (lists_slices || index.numel() != 0)) {
    call.reject(Reason::WrongDType, "index is ", index.scalar_type(), "; it must be Int or Long");
  }
}

const Tensor& run_gather(Call& call, const Tensor& self, int64_t dim, const Tensor& index,
                         bool /*sparse_grad*/) {
  const int axis = call.dim(dim, self);
  check_index(call, index, false);
  const Tensor& out = call.result(index.sizes(), self.scalar_type());
  const View target = write(out);
  gather(target, read(self), axis, read(index), {}, call.stream());
  return out;
}

const Tensor& run_index_select(Call& call, const Tensor& self, int64_t dim, const Tensor& index) {
  if (self.is_cpu() && self.numel() == 0 && index.numel() != 0) {
    call.reject(Reason::Shape, "PyTorch checks the indices even of empty slices");
  }
  const int axis = call.dim(dim, self);
  check_index(call, index, true);
  at::DimVector shape(self.sizes());
  if (!shape.empty()) shape[axis] = index.numel();
  const Tensor& out = call.result(shape, self.scalar_type());
  const View target = write(out);
  index_select(target, read(self), axis, read(index), {}, call.stream());
  return out;
}

struct Slices {
  const char* op;
  Scalar alpha = 1;
};

/// `source` is a tensor or a number. With `slices`, the index is a list of those.
template <typename Source>
const Tensor& scatter_with(Call& call, const Tensor& self, int64_t dim, const Tensor& index,
                           const Source& source, Reduce reduce, bool include_self = true,
                           const std::optional<Slices>& slices = {}) {
  const int axis = call.dim(dim, self);
  call.check_no_partial_overlap(self);
  check_index(call, index, slices.has_value());
  constexpr bool kIsTensor = std::is_same_v<Source, Tensor>;
  if constexpr (kIsTensor) call.check_same_dtype("self", self, "the source", source);
  const Tensor& out = call.result(self.sizes(), self.scalar_type());
  const View target = write(out);  // First, since it may move a storage that an input shares.
  std::optional<ConstView> src;
  Scalar value = slices ? slices->alpha : 1;
  if constexpr (kIsTensor) {
    src.emplace(call.read_here(source));
  } else {
    value = element_of(self, source);
  }
  const ConstView start = read(self);
  detail::scatter({.op = slices ? slices->op : "scatter",
                   .out = target,
                   .start = out.is_same(self) ? nullptr : &start,
                   .dim = axis,
                   .index = call.read_here(index),
                   .src = src ? &*src : nullptr,
                   .value = value,
                   .whole_slices = slices.has_value(),
                   .options = {reduce, include_self, is_deterministic()}},
                  call.stream());
  return out;
}

template <typename Source, Reduce kReduce = Reduce::Set>
const Tensor& run_scatter(Call& call, const Tensor& self, int64_t dim, const Tensor& index,
                          const Source& source) {
  return scatter_with(call, self, dim, index, source, kReduce);
}

template <typename Source>
const Tensor& run_scatter_by(Call& call, const Tensor& self, int64_t dim, const Tensor& index,
                             const Source& source, std::string_view reduce) {
  return scatter_with(call, self, dim, index, source, call.reduction(reduce, {"add", "multiply"}));
}

const Tensor& run_scatter_reduce(Call& call, const Tensor& self, int64_t dim, const Tensor& index,
                                 const Tensor& src, std::string_view name, bool include_self) {
  const Reduce reduce = call.reduction(name, {"sum", "prod", "mean", "amax", "amin", "max", "min"});
  return scatter_with(call, self, dim, index, src, reduce, include_self);
}

const Tensor& run_index_add(Call& call, const Tensor& self, int64_t dim, const Tensor& index,
                            const Tensor& source, const at::Scalar& alpha) try {
  Scalar factor = scalar_of(alpha);
  if (alpha.isFloatingPoint() && c10::isIntegralType(self.scalar_type(), true)) {
    const double whole = std::trunc(alpha.toDouble());
    if (alpha.equal(whole) && std::abs(whole) < 0x1p63) factor = static_cast<int64_t>(whole);
  }
  return scatter_with(call, self, dim, index, source, Reduce::Sum, true,
                      Slices{"index_add", factor});
} catch (const IndexError& error) {
  if (!self.is_cpu()) throw;
  // PyTorch's CPU kernel raises IndexError if it adds by slices. Otherwise it passes the call to
  // scatter_add, which raises RuntimeError.
  const bool is_inner = error.dim() != 0 && error.dim() != self.dim() - 1;
  raise_in_torch(
      error, self.dim() < 2 || is_inner || index.scalar_type() != at::kLong || !alpha.equal(1.0));
}

const Tensor& run_index_copy(Call& call, const Tensor& self, int64_t dim, const Tensor& index,
                             const Tensor& source) {
  const int axis = call.dim(dim, self);
  if (self.dim() != source.dim()) {
    const bool is_one = self.dim() + source.dim() == 1 && source.numel() == index.numel();
    if (!is_one) call.reject(Reason::Unsupported, "self and source differ in rank");
    if (self.dim() == 0 && source.numel() != 1) call.reject(Reason::Unsupported, "self has rank 0");
    return run_index_copy(call, self, dim, index, source.view(at::DimVector(self.dim(), 1)));
  }
  if (index.dim() <= 1 && index.scalar_type() != at::kLong) {
    call.reject(Reason::WrongDType, "index is ", index.scalar_type(), "; it must be Long");
  }
  if (index.numel() != (source.dim() == 0 ? 1 : source.size(axis))) {
    call.reject(Reason::Dimension, "index is ", index.sizes(), " and source is ", source.sizes(),
                "; there must be an index for each slice in dimension ", axis);
  }
  return scatter_with(call, self, dim, index, source, Reduce::Set, true, Slices{"index_copy"});
}

const Tensor& run_index_reduce(Call& call, const Tensor& self, int64_t dim, const Tensor& index,
                               const Tensor& source, std::string_view name, bool include_self) {
  const Reduce reduce = call.reduction(name, {"prod", "mean", "amax", "amin"});
  if (self.is_complex() || self.scalar_type() == at::kBool) {
    call.reject(Reason::Unsupported, "PyTorch reduces ", self.scalar_type(), " at some ranks only");
  }
  return scatter_with(call, self, dim, index, source, reduce, include_self, Slices{"index_reduce"});
}

/// Always repeatable, as it is in PyTorch on a GPU.
const Tensor& run_embedding_backward(Call& call, const Tensor& grad, const Tensor& indices,
                                     int64_t rows, int64_t padding, bool scales_by_count) {
  if (!has_index_dtype(indices)) {
    call.reject(Reason::WrongDType, "indices is ", indices.scalar_type(),
                "; it must be Int or Long");
  }
  if (grad.dim() == 0 || rows < 0 || (scales_by_count && !grad.is_floating_point())) {
    call.reject(Reason::Unsupported, "these are no embedding's gradient and size");
  }
  const Tensor list = indices.reshape(-1);
  const Tensor terms = grad.reshape({list.numel(), grad.size(-1)});
  const Tensor& out = call.result({rows, grad.size(-1)}, grad.scalar_type());
  const View target = write(out);
  const ConstView src = read(terms);
  zero(target, call.stream());
  detail::scatter({.op = "embedding_dense_backward",
                   .out = target,
                   .index = call.read_here(list),
                   .src = &src,
                   .whole_slices = true,
                   .options = {.reduce = scales_by_count ? Reduce::Mean : Reduce::Sum,
                               .include_self = !scales_by_count,
                               .deterministic = true},
                   .promises_order = false},
                  call.stream());
  if (padding >= 0 && padding < rows) zero(write(out[padding]), call.stream());
  return out;
}

const Rows index_rows{
    row<run_gather>("gather", kEveryDevice),
    row<run_gather, Form::Out>("gather.out", kEveryDevice),
    row<run_index_select>("index_select", kEveryDevice),
    row<run_index_select, Form::Out>("index_select.out", kEveryDevice),
    row<run_scatter<Tensor>>("scatter.src", kEveryDevice),
    row<run_scatter<Tensor>, Form::InPlace>("scatter_.src", kEveryDevice),
    row<run_scatter<Tensor>, Form::Out>("scatter.src_out", kEveryDevice),
    row<run_scatter<at::Scalar>>("scatter.value", kEveryDevice),
    row<run_scatter<at::Scalar>, Form::InPlace>("scatter_.value", kEveryDevice),
    row<run_scatter<at::Scalar>, Form::Out>("scatter.value_out", kEveryDevice),
    row<run_scatter_by<Tensor>>("scatter.reduce", kEveryDevice),
    row<run_scatter_by<Tensor>, Form::InPlace>("scatter_.reduce", kEveryDevice),
    row<run_scatter_by<Tensor>, Form::Out>("scatter.reduce_out", kEveryDevice),
    row<run_scatter_by<at::Scalar>>("scatter.value_reduce", kEveryDevice),
    row<run_scatter_by<at::Scalar>, Form::InPlace>("scatter_.value_reduce", kEveryDevice),
    row<run_scatter_by<at::Scalar>, Form::Out>("scatter.value_reduce_out", kEveryDevice),
    row<run_scatter<Tensor, Reduce::Sum>>("scatter_add", kEveryDevice),
    row<run_scatter<Tensor, Reduce::Sum>, Form::InPlace>("scatter_add_", kEveryDevice),
    row<run_scatter<Tensor, Reduce::Sum>, Form::Out>("scatter_add.out", kEveryDevice),
    row<run_scatter_reduce>("scatter_reduce.two", kEveryDevice),
    row<run_scatter_reduce, Form::InPlace>("scatter_reduce_.two", kEveryDevice),
    row<run_scatter_reduce, Form::Out>("scatter_reduce.two_out", kEveryDevice),
    row<run_index_add>("index_add", kEveryDevice),
    row<run_index_add, Form::InPlace>("index_add_", kEveryDevice),
    row<run_index_add, Form::Out>("index_add.out", kEveryDevice),
    row<run_index_copy>("index_copy", kEveryDevice, kUploads),
    row<run_index_copy, Form::InPlace>("index_copy_", kEveryDevice, kUploads),
    row<run_index_copy, Form::Out>("index_copy.out", kEveryDevice, kUploads),
    row<run_index_reduce>("index_reduce", kEveryDevice, kUploads),
    row<run_index_reduce, Form::InPlace>("index_reduce_", kEveryDevice, kUploads),
    row<run_index_reduce, Form::Out>("index_reduce.out", kEveryDevice, kUploads),
    row<run_embedding_backward>("embedding_dense_backward", kEveryDevice, kUploads),
};

}  // namespace
}  // namespace strew::bridge
