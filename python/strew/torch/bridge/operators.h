// PyTorch's operators in terms of strew's. The library checks the arguments, so a handler rejects
// only what strew would accept and PyTorch would not. It returns a `Reason` for a valid call that
// it leaves undone.
#pragma once

#include <ATen/MemoryOverlap.h>

#include <cmath>
#include <map>
#include <string_view>

#include "call.h"
#include "casts.h"
#include "strew/detail/host.h"

namespace strew::bridge {

/// Of the result and an input, which may be the very same elements.
inline void check_no_partial_overlap(const Call& call, const at::Tensor& input) {
  if (call.result().defined() &&
      at::get_overlap_status(call.result(), input) == at::MemOverlapStatus::Partial) {
    call.reject<OverlapError>(
        "different elements of the output and the input refer to a single memory location; "
        "clone the input first");
  }
}

/// (self, src, non_blocking)
inline Reason run_copy(Call& call) {
  const at::Tensor& src = call.tensor(1);
  if (!casts_alike(call.tensor(0), src)) return Reason::DType;
  check_no_partial_overlap(call, src);
  copy(call.out(), read(src), call.stream());
  return Reason::None;
}

inline const at::Tensor& fill_value(const Call& call) {
  const at::Tensor& value = call.tensor(1);
  if (value.dim() != 0) call.reject<ShapeError>("value is ", value.sizes(), "; its rank must be 0");
  return value;
}

/// (self, value)
inline Reason run_fill(Call& call) {
  if (!call[1].isTensor()) {
    fill(call.out(), element_of(call.tensor(0), call[1].toScalar()), call.stream());
    return Reason::None;
  }
  const at::Tensor& value = fill_value(call);
  if (!casts_alike(call.tensor(0), value)) return Reason::DType;
  if (value.device() != call.tensor(0).device()) {
    if (is_opaque(value)) return Reason::DType;
    fill(call.out(), scalar_of(value.item()), call.stream());  // Checks the range, as PyTorch does.
    return Reason::None;
  }
  if (at::has_internal_overlap(call.tensor(0)) == at::MemOverlap::Yes) {
    call.reject<OverlapError>("elements of self refer to a single memory location");
  }
  fill(call.out(), read(value), call.stream());
  return Reason::None;
}

/// (self)
inline Reason run_zero(Call& call) {
  zero(call.out(), call.stream());
  return Reason::None;
}

/// Prepares the result, and if that succeeds calls `compute(out)`.
template <typename Compute>
Reason produce(Call& call, at::IntArrayRef shape, at::ScalarType dtype, Compute compute) {
  const Reason reason = call.prepare_result(shape, dtype);
  if (reason == Reason::None) compute(call.out());
  return reason;
}

/// (self, dim, index, sparse_grad)
inline Reason run_gather(Call& call) {
  const at::Tensor& self = call.tensor(0);
  const at::Tensor& index = call.tensor(2);
  return produce(call, index.sizes(), self.scalar_type(), [&](const View& out) {
    gather(out, read(self), call.dim(1), read(index), {}, call.stream());
  });
}

/// (self, dim, index)
inline Reason run_index_select(Call& call) {
  const at::Tensor& self = call.tensor(0);
  const at::Tensor& index = call.tensor(2);
  const int dim = call.dim(1);
  // On the CPU, PyTorch checks the indices even if the slices that they select are empty.
  if (self.is_cpu() && self.numel() == 0 && index.numel() != 0) return Reason::Shape;
  if (index.dim() > 1) {
    call.reject<ShapeError>("index is ", index.sizes(), "; its rank must be 0 or 1");
  }
  at::DimVector shape(self.sizes());
  if (dim >= -self.dim() && dim < self.dim())
    shape[dim < 0 ? dim + self.dim() : dim] = index.numel();
  return produce(call, shape, self.scalar_type(), [&](const View& out) {
    index_select(out, read(self), dim, read(index), {}, call.stream());
  });
}

/// (self, dim, index, src or value, ...). With an `alpha`, the index is a list of slices.
inline Reason scatter_with(Call& call, Reduce reduce, bool include_self = true,
                           std::optional<Scalar> alpha = {}) {
  const at::Tensor& self = call.tensor(0);
  check_no_partial_overlap(call, self);
  // Opaque dtypes of one size look alike to the library.
  if (call[3].isTensor() && call.tensor(3).scalar_type() != self.scalar_type()) {
    call.reject<DTypeError>("self is ", self.scalar_type(), ", but the source is ",
                            call.tensor(3).scalar_type(), "; they must have one dtype");
  }
  return produce(call, self.sizes(), self.scalar_type(), [&](const View& out) {
    const ConstView start = read(self);
    const auto src = call[3].isTensor() ? std::optional(read(call.tensor(3))) : std::nullopt;
    detail::scatter({.out = out,
                     .start = call.in_place() ? nullptr : &start,
                     .dim = call.dim(1),
                     .index = read(call.tensor(2)),
                     .src = src ? &*src : nullptr,
                     .value = src ? alpha.value_or(1) : element_of(self, call[3].toScalar()),
                     .whole_slices = alpha.has_value(),
                     .options = {reduce, include_self, is_deterministic()}},
                    call.stream());
  });
}

/// (self, dim, index, src or value[, reduce])
inline Reason run_scatter(Call& call) {
  if (call.count() == 4) return scatter_with(call, Reduce::Set);
  const std::string_view name = call[4].toStringView();
  if (name != "add" && name != "multiply") {
    call.reject<ValueError>("reduce is '", name, "'; it must be add or multiply");
  }
  return scatter_with(call, name == "add" ? Reduce::Sum : Reduce::Prod);
}

/// (self, dim, index, src)
inline Reason run_scatter_add(Call& call) { return scatter_with(call, Reduce::Sum); }

/// (self, dim, index, src, reduce, include_self)
inline Reason run_scatter_reduce(Call& call) {
  static const std::map<std::string_view, Reduce> reductions{
      {"sum", Reduce::Sum},  {"prod", Reduce::Prod}, {"mean", Reduce::Mean}, {"amin", Reduce::Amin},
      {"min", Reduce::Amin}, {"amax", Reduce::Amax}, {"max", Reduce::Amax}};
  const std::string_view name = call[4].toStringView();
  const auto found = reductions.find(name);
  if (found == reductions.end()) {
    call.reject<ValueError>("reduce is '", name, "'; it must be sum, prod, mean, amax or amin");
  }
  return scatter_with(call, found->second, call[5].toBool());
}

/// (self, dim, index, source, alpha)
inline Reason run_index_add(Call& call) {
  at::Scalar alpha = call[4].toScalar();
  if (alpha.isFloatingPoint() && c10::isIntegralType(call.tensor(0).scalar_type(), true)) {
    const double whole = std::trunc(alpha.toDouble());
    if (alpha.equal(whole) && std::abs(whole) < 0x1p63) alpha = static_cast<int64_t>(whole);
  }
  return scatter_with(call, Reduce::Sum, true, scalar_of(alpha));
}

/// The only change of dtype that PyTorch's softmax kernels make.
inline void check_widening(const Call& call, at::ScalarType narrow, at::ScalarType wide) {
  if (call.tensor(0).is_cpu() || narrow != at::kHalf || wide != at::kFloat) {
    call.reject<DTypeError>("the softmax goes from ", narrow, " to ", wide,
                            "; its dtype may change only from Half to Float, on a GPU");
  }
}

/// (self, dim, half_to_float)
template <auto kSoftmax>
Reason run_softmax(Call& call) {
  const at::Tensor& self = call.tensor(0);
  const bool half_to_float = call[2].toBool();
  if (half_to_float) check_widening(call, self.scalar_type(), at::kFloat);
  return produce(call, self.sizes(), half_to_float ? at::kFloat : self.scalar_type(),
                 [&](const View& out) { kSoftmax(out, read(self), call.dim(1), call.stream()); });
}

/// (grad_output, output, dim, input_dtype)
template <auto kBackward>
Reason run_softmax_backward(Call& call) {
  const at::Tensor& grad = call.tensor(0);
  const at::ScalarType dtype = call[3].toScalarType();
  if (dtype != grad.scalar_type()) check_widening(call, dtype, grad.scalar_type());
  return produce(call, grad.sizes(), dtype, [&](const View& out) {
    kBackward(out, read(grad), read(call.tensor(1)), call.dim(2), call.stream());
  });
}

/// (self, weights, minlength). PyTorch's `out=` form calls this one.
inline Reason run_bincount(Call& call) {
  const at::Tensor& self = call.tensor(0);
  if (self.scalar_type() == at::kBool)
    call.reject<DTypeError>("self is Bool; it must hold integers");
  if (self.dim() != 1) call.reject<ShapeError>("self is ", self.sizes(), "; its rank must be 1");
  const ConstView x = read(self);
  BincountOptions options{.deterministic = is_deterministic()};
  if (call[1].isTensor() && call.tensor(1).defined() && !x.empty()) {
    if (call.tensor(1).sizes() != self.sizes()) {
      call.reject<ShapeError>("weights should be 1-d and as long as self, ", self.sizes(),
                              ", but is ", call.tensor(1).sizes());
    }
    options.weights = read(call.tensor(1));
  }
  const auto allocate = [&](int64_t length, DType dtype) {
    const auto floating = dtype == DType::Float32 ? at::kFloat : at::kDouble;
    call.prepare_result({length}, dtype == DType::Int64 ? at::kLong : floating);
    return call.out();
  };
  try {
    detail::bincount(x, call[2].toInt(), options, allocate, call.stream());
  } catch (const ShapeError& error) {
    // PyTorch's CUDA kernel does not notice an overflow, so that cannot be left to it.
    TORCH_CHECK(false, "maximum value of input overflowed: ", error.what());
  }
  return Reason::None;
}

}  // namespace strew::bridge
