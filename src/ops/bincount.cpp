// A bincount is a scatter of ones, or of weights, into zeros.
#include "ops/checks.h"

namespace strew {
namespace {

// A longer list has no layout.
constexpr int64_t kMostBins = int64_t{1} << 57;

void check_input(const Checks& check, const ConstView& x) {
  check.list({"x", x});
  if (!is_integral(x.dtype())) {
    fail<DTypeError>("{}: x is {}; it must hold integers or bools", check.op(), x.dtype());
  }
}

void check_weights(const Checks& check, const ConstView& weights, const ConstView& x,
                   const View& out) {
  check.usable({"weights", weights});
  check.same_shape({"weights", weights}, {"x", x});
  check.disjoint({"out", out}, {"weights", weights});
  if (!is_integral(weights.dtype()) && !is_floating(weights.dtype())) {
    fail<DTypeError>("bincount: weights is {}; it must have a real dtype", weights.dtype());
  }
  if (out.dtype() != DType::Float32 && out.dtype() != DType::Float64 &&
      (out.dtype() != DType::Int64 || !is_integral(weights.dtype()))) {
    fail<DTypeError>(
        "bincount: out is {} and weights is {}; out must be float32 or float64, "
        "or int64 for integer weights",
        out.dtype(), weights.dtype());
  }
}

void check_arguments(const Checks& check, const View& out, const ConstView& x,
                     const BincountOptions& options) {
  check_input(check, x);
  check.list({"out", out});
  check.no_self_overlap({"out", out});
  check.disjoint({"out", out}, {"x", x});
  if (options.weights) {
    check_weights(check, *options.weights, x, out);
  } else if (out.dtype() != DType::Int64) {
    fail<DTypeError>("bincount: out is {}; without weights it must be int64", out.dtype());
  }
}

// Whether `bins` are enough for any values of the dtype of `x`.
bool surely_fits(const ConstView& x, int64_t bins) {
  return x.empty() || (x.dtype() == DType::Bool && bins >= 2) ||
         (x.dtype() == DType::UInt8 && bins >= 256);
}

int64_t length_for(int64_t largest, int64_t minlength) {
  if (largest < 0) fail<ValueError>("bincount: x holds {}; it must be non-negative", largest);
  if (largest >= kMostBins) {
    fail<ShapeError>("bincount: x holds {}, so the number of bins overflows", largest);
  }
  return std::max(largest + 1, minlength);
}

Start zeroing(const View& out, const Stream& stream) {
  return {[&out](const Stream& on) { zero(out, on); }, stream};
}

int64_t search_largest(const ConstView& x, const Stream& stream) {
  const Walk list = index_list(walk_of(x, x));
  profile::note(profile::Largest{list});
  return operators_of(stream).largest(list, stream);
}

// Returns the length that `x` needs, at least that of `out`. If it is more, `out` is unspecified.
int64_t try_bincount(const View& out, const ConstView& x, const BincountOptions& options,
                     const Stream& stream) {
  const Checks check{"bincount", stream};
  check_arguments(check, out, x, options);
  const auto largest = operators_of(stream).try_scatter(noted(plan_bincount(out, x, options)),
                                                        zeroing(out, stream), stream);
  if (largest) profile::note(profile::Largest{index_list(walk_of(x, x))});
  return length_for(largest.value_or(0), out.count());
}

}  // namespace

void bincount(const View& out, const ConstView& x, const BincountOptions& options,
              const Stream& stream) {
  const Checks check{"bincount", stream};
  check_arguments(check, out, x, options);
  if (x.empty()) return zero(out, stream);
  operators_of(stream).scatter(noted(plan_bincount(out, x, options)), zeroing(out, stream), stream);
}

int64_t bincount_length(const ConstView& x, int64_t minlength, const Stream& stream) {
  const Checks check{"bincount", stream};
  check_input(check, x);
  if (minlength < 0) fail<ValueError>("bincount: minlength is {}; it must be 0 or more", minlength);
  if (surely_fits(x, minlength)) return minlength;
  return length_for(search_largest(x, stream), minlength);
}

int64_t detail::largest(const ConstView& x, const Stream& stream) {
  const Checks check{"largest", stream};
  check_input(check, x);
  return x.empty() ? -1 : search_largest(x, stream);
}

void detail::bincount(const ConstView& x, int64_t minlength, const BincountOptions& options,
                      const std::function<View(int64_t, DType)>& allocate, const Stream& stream) {
  const profile::Recording as_one_call("bincount", stream);
  if (options.skip_padding) fail<ValueError>("bincount: skip_padding needs a given output");
  const DType dtype = options.weights && !x.empty()
                          ? dtype_of_sums(options.weights->dtype(), stream)
                          : DType::Int64;
  if (minlength > kMostBins) {
    fail<ValueError>("bincount: minlength is {}, so the number of bins overflows", minlength);
  }
  // Whoever gives a minlength usually knows the length.
  const bool guesses = minlength > 0 && !surely_fits(x, minlength);
  const int64_t length = guesses ? try_bincount(allocate(minlength, dtype), x, options, stream)
                                 : bincount_length(x, minlength, stream);
  if (guesses && length == minlength) return;
  strew::bincount(allocate(length, dtype), x, x.empty() ? BincountOptions{} : options, stream);
}

DType detail::dtype_of_sums(DType weights, const Stream& stream) {
  if (weights == DType::Float32) return weights;
  if (runtime_of(stream).has_float64(stream.device())) return DType::Float64;
  return is_integral(weights) ? DType::Int64 : DType::Float32;
}

Tensor bincount(const ConstView& x, int64_t minlength, const BincountOptions& options,
                const Stream& stream) {
  std::optional<Tensor> out;
  const auto allocate = [&](int64_t length, DType dtype) -> View {
    return out.emplace(Tensor::allocate({length}, dtype, stream.device()));
  };
  detail::bincount(x, minlength, options, std::cref(allocate), stream);
  return *out;
}

}  // namespace strew
