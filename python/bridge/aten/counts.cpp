// PyTorch's bincount and histc, and repeat_interleave, which turns counts back into an index.
#include "strew/detail/host.h"
#include "strew/detail/indexing.h"
#include "table/table.h"

namespace strew::bridge {
namespace {

Tensor run_bincount(Call& call, const Tensor& self, const OptionalTensor& weights,
                    int64_t minlength) {
  if (self.scalar_type() == at::kBool) {
    call.reject(Reason::DType, "self is Bool; it must hold integers");
  }
  if (self.dim() != 1) call.reject(Reason::Shape, "self is ", self.sizes(), "; its rank must be 1");
  const ConstView x = read(self);
  BincountOptions options{.deterministic = is_deterministic()};
  if (is_given(weights) && !x.empty()) {
    if (weights->sizes() != self.sizes()) {
      call.reject(Reason::Shape, "weights should be 1-d and as long as self, ", self.sizes(),
                  ", but is ", weights->sizes());
    }
    options.weights = read(*weights);
  }
  Tensor out;
  const auto allocate = [&](int64_t length, DType dtype) {
    const auto floating = dtype == DType::Float32 ? at::kFloat : at::kDouble;
    return write(out = call.empty({length}, dtype == DType::Int64 ? at::kLong : floating));
  };
  try {
    detail::bincount(x, minlength, options, allocate, call.stream());
  } catch (const ShapeError& error) {
    // PyTorch's CUDA kernel does not notice an overflow, so that cannot be left to it.
    TORCH_CHECK(false, "maximum value of input overflowed: ", error.what());
  }
  return out;
}

const Tensor& run_histc(Call& call, const Tensor& self, int64_t bins, const at::Scalar& min,
                        const at::Scalar& max) try {
  if (bins < 1 || !self.is_floating_point() || min.isComplex() || max.isComplex()) {
    call.reject(Reason::Unsupported, "strew counts floats, in at least one bin");
  }
  std::pair range(min.toDouble(), max.toDouble());
  if (range.first == range.second && self.numel() > 0) {
    const auto [least, most] = self.aminmax();
    range = {least.item<double>(), most.item<double>()};
  }
  Tensor values = self;
  if (range.first == range.second) {
    range = {range.first - 1, range.second + 1};
    // In 16 bits these ends would round, and move the one value from the middle.
    if (self.element_size() == 2) values = self.to(at::kFloat);
  }
  const Tensor& out = call.result({bins}, self.scalar_type());
  const View target = write(out);
  histogram(target, read(values), range.first, range.second, call.stream());
  return out;
} catch (const Error& error) {
  // PyTorch takes some ranges and numbers of bins that strew does not.
  if (typeid(error) != typeid(ValueError) && typeid(error) != typeid(ShapeError)) throw;
  throw Rejection(Reason::Unsupported, error.what());
}

/// The index by which PyTorch then selects.
Tensor run_repeat(Call& call, const Tensor& repeats, std::optional<int64_t> length) {
  if (repeats.dim() != 1 || !has_index_dtype(repeats)) {
    call.reject(Reason::WrongDType, "repeats must be a list of Long or Int");
  }
  if (repeats.numel() == 0) length = 0;
  if (length.value_or(0) < 0) call.reject(Reason::Shape, "output_size is negative");
  Tensor out;
  const auto allocate = [&](int64_t count) {
    return write(out = call.empty({count}, repeats.scalar_type()));
  };
  detail::repeat_interleave(read(repeats), length, std::cref(allocate), call.stream());
  return out;
}

const Rows count_rows{
    row<run_bincount>("bincount", kEveryDevice),  // PyTorch's `out=` form calls this one.
    row<run_histc>("histc", kEveryDevice),
    row<run_histc, Form::Out>("histc.out", kEveryDevice),
    row<run_repeat>("repeat_interleave.Tensor", kEveryDevice),
};

}  // namespace
}  // namespace strew::bridge
