// A bincount is a scatter of ones, or of weights, into zeros.
#include "ops/checks.h"

namespace strew {
namespace {

void check_list(const Checks& check, Named x) {
  check.usable(x);
  if (x.view.rank() != 1) {
    fail<ShapeError>("bincount: {} is {}; its rank must be 1", x.name, x.view.shape());
  }
}

void check_input(const Checks& check, const ConstView& x) {
  check_list(check, {"x", x});
  if (!is_integral(x.dtype())) {
    fail<DTypeError>("bincount: x is {}; it must hold integers or bools", x.dtype());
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

// How many values from zero up the dtype holds, if that is all that it holds.
std::optional<int64_t> unsigned_range(DType dtype) {
  if (dtype == DType::Bool) return 2;
  if (dtype == DType::UInt8) return 256;
  return std::nullopt;
}

}  // namespace

void bincount(const View& out, const ConstView& x, const BincountOptions& options,
              const Stream& stream) {
  const Checks check{"bincount", stream};
  check_input(check, x);
  check_list(check, {"out", out});
  check.no_self_overlap({"out", out});
  check.disjoint({"out", out}, {"x", x});
  if (options.weights) {
    check_weights(check, *options.weights, x, out);
  } else if (out.dtype() != DType::Int64) {
    fail<DTypeError>("bincount: out is {}; without weights it must be int64", out.dtype());
  }
  if (x.empty()) {
    zero(out, stream);
    return;
  }

  const ConstView ones(nullptr, DType::Int64, {}, x.device());
  ScatterPlan plan{plan_index("bincount", options.weights.value_or(ones), x, out, 0, false),
                   {.reduce = Reduce::Sum, .deterministic = options.deterministic}};
  if (!options.weights) plan.constant = Value::of(int64_t{1});
  Backend& backend = backend_of(stream);
  backend.check_supported(plan);
  zero(out, stream);
  backend.scatter(plan, stream);
}

int64_t bincount_length(const ConstView& x, int64_t minlength, const Stream& stream) {
  const Checks check{"bincount", stream};
  check_input(check, x);
  if (minlength < 0) fail<ValueError>("bincount: minlength is {}; it must be 0 or more", minlength);
  const auto range = unsigned_range(x.dtype());
  if (x.empty() || (range && *range <= minlength)) return minlength;

  Walk list = walk_of(x, x);
  list.drop_repeats(0);
  list.simplify();
  const int64_t largest = backend_of(stream).largest(list, stream);
  if (largest < 0) fail<ValueError>("bincount: x holds {}; it must be non-negative", largest);
  if (largest == INT64_MAX) {
    fail<ShapeError>("bincount: x holds {}, so the number of bins overflows", largest);
  }
  return std::max(largest + 1, minlength);
}

DType detail::bincount_dtype(const ConstView& x, const BincountOptions& options) {
  if (!options.weights || x.empty()) return DType::Int64;
  return options.weights->dtype() == DType::Float32 ? DType::Float32 : DType::Float64;
}

Tensor bincount(const ConstView& x, int64_t minlength, const BincountOptions& options,
                const Stream& stream) {
  Tensor out = Tensor::allocate({bincount_length(x, minlength, stream)},
                                detail::bincount_dtype(x, options), stream.device());
  bincount(out, x, x.empty() ? BincountOptions{} : options, stream);
  return out;
}

}  // namespace strew
