#include "fuzz/operators.h"
#include "support/reference.h"

namespace strew::test::fuzz {
namespace {

struct Counting {
  explicit Counting(Case& c)
      : dtype(c.theme.coin() ? c.index_dtype() : c.theme.pick(kIntegers)),
        shape(c.shape_of_rank(1)),
        bins(c.other_extent(shape, 0)),
        deterministic(c.note("deterministic", c.theme.coin())) {
    if (c.theme.coin())
      weights = c.theme.one_in(3) ? c.theme.pick(kIntegers) : c.theme.pick(kFloats);
  }

  DType dtype;
  Shape shape;
  int64_t bins;
  bool deterministic;
  std::optional<DType> weights;
};

void require_list(Case& c, const Argument& x) {
  c.require<ShapeError>(x.rank() == 1);
  c.require<DTypeError>(holds_integers(x.dtype));
}

void require_weights(Case& c, const Argument& weights, const Argument& x) {
  c.require<ShapeError>(weights.shape() == x.shape());
  c.require<DTypeError>(holds_integers(weights.dtype) || is_float(weights.dtype));
}

// Values that have no bin are negative, since a huge one would only ask for memory.
const Argument& unbounded(Case& c, const Counting& counting) {
  return c.input("x", counting.dtype, counting.shape, [&](DType dtype, const Shape& shape) {
    Array x = c.indices(counting.bins)(dtype, shape);
    if (x.count() > 0 && c.misbehaves()) x.values[c.between(0, x.count() - 1)] = Real(-c.size(6));
    return x;
  });
}

int64_t any_minlength(Case& c, int64_t bins) {
  if (c.misbehaves()) return c.note("minlength", -c.size(4));
  return c.note("minlength", c.pick(std::array<int64_t, 6>{0, 0, 2, 256, bins, bins / 2}));
}

int64_t length_of(Case& c, const Argument& x, int64_t minlength) {
  require_list(c, x);
  c.require<ValueError>(minlength >= 0);
  if (!holds_integers(x.dtype)) return 0;
  Real least = 0;
  Real length = minlength;
  for (const Number value : x.read().values) {
    least = std::min(least, value.real());
    length = std::max(length, value.real() + 1);
  }
  c.require<ValueError>(least == 0);
  return static_cast<int64_t>(length);
}

Array counted(DType dtype, int64_t bins, const Argument& x, const Argument* weights) {
  const Array values = weights != nullptr ? weights->read() : Array::full(dtype, {1}, 1);
  return reference::scatter(Array::full(dtype, {bins}, 0), 0, x.read(), values, {Reduce::Sum});
}

DType dtype_of_sums(const Case& c, const Argument& x, const Argument* weights) {
  if (weights == nullptr || x.empty()) return DType::Int64;
  if (weights->dtype != DType::Float32 && c.target().has_float64) return DType::Float64;
  return holds_integers(weights->dtype) ? DType::Int64 : DType::Float32;
}

}  // namespace

void try_bincount_into(Case& c) {
  using enum DType;
  const Counting counting(c);
  const bool skips = c.note("skip_padding", c.theme.one_in(4));
  const bool sums_floats = counting.weights && (is_float(*counting.weights) || c.theme.coin());
  const DType dtype = !sums_floats ? Int64 : c.theme.one_in(3) ? Float64 : Float32;
  const Argument& out = c.output("out", dtype, {counting.bins});
  const Argument& x =
      c.index("x", counting.dtype, counting.shape, counting.bins, padding_if(skips));
  const Argument* weights = nullptr;
  require_list(c, x);
  c.require<ShapeError>(out.rank() == 1);
  if (counting.weights) {
    weights = &c.input("weights", *counting.weights, counting.shape,
                       out.dtype == Int64 ? c.any_bits() : c.whole(0, 40));
    require_weights(c, *weights, x);
  }
  c.require<DTypeError>(out.dtype == Int64
                            ? weights == nullptr || holds_integers(weights->dtype)
                            : weights != nullptr && (out.dtype == Float32 || out.dtype == Float64));
  c.follow(x.read(), out.count(), padding_if(skips));

  const auto call = [&](const Stream& stream) {
    BincountOptions options{.deterministic = counting.deterministic, .skip_padding = skips};
    if (weights != nullptr) options.weights = weights->view();
    bincount(out, x, options, stream);
  };
  if (c.run(call)) c.expect(out, counted(out.dtype, out.count(), x, weights));
}

void try_bincount_length(Case& c) {
  const Counting counting(c);
  const Argument& x = unbounded(c, counting);
  const int64_t minlength = any_minlength(c, counting.bins);
  const int64_t expected = length_of(c, x, minlength);

  int64_t length = 0;
  if (!c.run([&](const Stream& stream) { length = bincount_length(x, minlength, stream); })) return;
  if (length != expected) {
    throw Failure("the length is " + std::to_string(length) + ", not " + std::to_string(expected));
  }
}

void try_bincount(Case& c) {
  const Counting counting(c);
  const Argument& x = unbounded(c, counting);
  const int64_t minlength = any_minlength(c, counting.bins);
  const int64_t length = length_of(c, x, minlength);
  const Argument* weights = nullptr;
  if (counting.weights && !x.empty()) {
    weights = &c.input("weights", *counting.weights, counting.shape, c.whole(0, 40));
    require_weights(c, *weights, x);
  }
  const bool skips = c.note("skip_padding", c.misbehaves());
  c.require<ValueError>(!skips);

  std::optional<Tensor> out;
  const auto call = [&](const Stream& stream) {
    BincountOptions options{.deterministic = counting.deterministic, .skip_padding = skips};
    if (weights != nullptr) options.weights = weights->view();
    out = bincount(x, minlength, options, stream);
  };
  if (!c.run(call)) return;
  const DType dtype = dtype_of_sums(c, x, weights);
  if (out->dtype() != dtype) throw Failure("the result is " + std::string(name_of(out->dtype())));
  check(identical(values_of(*out, c.target().stream), counted(dtype, length, x, weights)));
}

}  // namespace strew::test::fuzz
