#include "ops/checks.h"

#include <cmath>
#include <limits>

#include "plan/broadcast.h"
#include "plan/overlap.h"

namespace strew {
namespace {

template <typename T>
double largest_finite() {
  if constexpr (kSame<T, Half>) {
    return to_float(Half{0x7bff});
  } else if constexpr (kSame<T, BFloat16>) {
    return to_float(BFloat16{0x7f7f});
  } else {
    return static_cast<double>(std::numeric_limits<T>::max());
  }
}

// PyTorch's rule, under which uint8 takes the integer -1, but not -1.0.
template <typename T, typename Number>
bool fits(Number x) {
  if constexpr (kSame<T, Bool>) {
    return true;
  } else if constexpr (kSame<Number, std::complex<double>> && kComplex<T>) {
    return fits<T>(x.real()) && fits<T>(x.imag());
  } else if constexpr (kSame<Number, std::complex<double>>) {
    return x.imag() == 0 && fits<T>(x.real());
  } else if constexpr (kComplex<T>) {
    return fits<typename T::Part>(x);
  } else if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    constexpr bool kWraps = !Limits::is_signed && std::is_integral_v<Number>;
    // As a double, the largest int64 rounds up to 2^63, which is too large.
    if (std::is_floating_point_v<Number> && static_cast<double>(x) >= 0x1p63) return false;
    return x >= static_cast<Number>(kWraps ? -Limits::max() : Limits::min()) &&
           x <= static_cast<Number>(Limits::max());
  } else {
    return !std::isfinite(x) || std::abs(static_cast<double>(x)) <= largest_finite<T>();
  }
}

template <typename Number>
std::string text_of(Number x) {
  return fmt::format("{}", x);
}
std::string text_of(std::complex<double> x) { return fmt::format("{}{:+}j", x.real(), x.imag()); }

DType dtype_of(int64_t /*x*/) { return DType::Int64; }
DType dtype_of(double /*x*/) { return DType::Float64; }
DType dtype_of(std::complex<double> /*x*/) { return DType::Complex128; }

}  // namespace

int wrap_dim(const char* op, int64_t dim, int rank) {
  const int count = std::max(rank, 1);
  if (dim < -count || dim >= count) {
    fail<ShapeError>("{}: dim {} is out of range for rank {}; it must lie in [{}, {}]", op, dim,
                     rank, -count, count - 1);
  }
  return static_cast<int>(dim < 0 ? dim + count : dim);
}

Checks::Checks(const char* op, const Stream& stream)
    : op_(op), device_(stream.device()), recording_(op, stream) {
  runtime_of(stream).raise_bad_index(stream, Whose::Own);
}

void Checks::usable(Named x) const {
  if (x.view.device() != device_) {
    fail<DeviceError>("{}: {} is on {}, but the stream is on {}; they must be on one device", op_,
                      x.name, x.view.device(), device_);
  }
  addressable(x);
}

void Checks::addressable(Named x) const {
  const ConstView& view = x.view;
  if (view.empty()) return;
  if (view.data() == nullptr) {
    fail<ValueError>("{}: {} has shape {}, but its pointer is null", op_, x.name, view.shape());
  }
  const bool in_parts = is_complex(view.dtype()) && view.device().kind == DeviceKind::Cpu;
  const int alignment = size_of(view.dtype()) / (in_parts ? 2 : 1);
  if ((Operand(view).address & (alignment - 1)) != 0) {
    fail<ValueError>("{}: {} starts at {}, but {} on {} must be aligned to {} bytes", op_, x.name,
                     view.data(), view.dtype(), view.device(), alignment);
  }
}

void Checks::same_dtype(Named a, Named b) const {
  if (a.view.dtype() != b.view.dtype()) {
    fail<DTypeError>("{}: {} is {}, but {} is {}; they must have one dtype", op_, a.name,
                     a.view.dtype(), b.name, b.view.dtype());
  }
}

void Checks::same_shape(Named a, Named b) const {
  if (a.view.shape() != b.view.shape()) {
    fail<ShapeError>("{}: {} is {}, but {} is {}; they must have one shape", op_, a.name,
                     a.view.shape(), b.name, b.view.shape());
  }
}

void Checks::broadcasts(Named x, const char* target, const Layout& shape) const {
  Extents common(shape.shape());
  if (broadcast_into(common, x.view.shape()) && common.ints() == shape.shape()) return;
  fail<ShapeError>(
      "{0}: {1} {2} does not broadcast to {3} {4}; from the last dimension on, "
      "each of its extents must be 1 or that of {3}",
      op_, x.name, x.view.shape(), target, shape.shape());
}

void Checks::numeric(Named x) const {
  if (is_opaque(x.view.dtype())) {
    fail<DTypeError>("{}: {} is {}, which can only be moved unconverted", op_, x.name,
                     x.view.dtype());
  }
}

void Checks::floating(Named x) const {
  if (!is_floating(x.view.dtype())) {
    fail<DTypeError>("{}: {} is {}; it must be float16, bfloat16, float32 or float64", op_, x.name,
                     x.view.dtype());
  }
}

void Checks::no_self_overlap(Named out) const {
  if (overlaps_itself(out.view)) {
    fail<OverlapError>(
        "{}: {} has shape {} and strides {}, so its elements may share memory; "
        "an output must have one place for each",
        op_, out.name, out.view.shape(), out.view.strides());
  }
}

void Checks::disjoint(Named out, Named in) const {
  if (overlaps(out.view, in.view)) {
    fail<OverlapError>("{}: {} overlaps {} in memory; copy one of them first", op_, out.name,
                       in.name);
  }
}

void Checks::identical_or_disjoint(Named out, Named in) const {
  if (!coincides(out.view, in.view)) disjoint(out, in);
}

void Checks::list(Named x) const {
  usable(x);
  if (x.view.rank() != 1) {
    fail<ShapeError>("{}: {} is {}; its rank must be 1", op_, x.name, x.view.shape());
  }
}

Reduce Checks::reduction(const ConstView& out, Reduce reduce) const {
  if (reduce > Reduce::Amax) {
    fail<ValueError>("{}: {} is not a Reduce", op_, static_cast<int>(reduce));
  }
  if (reduce != Reduce::Set) numeric({"out", out});
  if (is_complex(out.dtype()) && (reduce == Reduce::Amin || reduce == Reduce::Amax)) {
    fail<DTypeError>("{}: out is {}; amin and amax need a real dtype", op_, out.dtype());
  }
  if (out.dtype() != DType::Bool) return reduce;
  if (reduce == Reduce::Mean) {
    fail<DTypeError>("{}: out is bool; mean needs a dtype of numbers", op_);
  }
  return reduce == Reduce::Sum ? Reduce::Amax : reduce;  // Or, which unlike a count cannot wrap.
}

void Checks::index_dtype(Named index) const {
  const DType dtype = index.view.dtype();
  if (dtype != DType::Int32 && dtype != DType::Int64) {
    fail<DTypeError>("{}: {} is {}; it must be int32 or int64", op_, index.name, dtype);
  }
}

void Checks::integer_list(Named index) const {
  list(index);
  index_dtype(index);
}

void Checks::index_within(const ConstView& index, Named x, int free_dim) const {
  const int rank = std::max(index.rank(), 1);
  if (rank != std::max(x.view.rank(), 1)) {
    fail<ShapeError>("{}: index is {}, but {} is {}; they must have one rank", op_, index.shape(),
                     x.name, x.view.shape());
  }
  for (int d = 0; d < rank; ++d) {
    if (d == free_dim || extent_of(index, d) <= extent_of(x.view, d)) continue;
    fail<ShapeError>("{}: index {} is larger than {} {} in dimension {}; it must be no larger{}",
                     op_, index.shape(), x.name, x.view.shape(), d,
                     free_dim < 0 ? "" : fmt::format(", except in dimension {}", free_dim));
  }
}

void Checks::slices_of(Named slices, Named table, int dim, const ConstView& index) const {
  if (index.rank() > 1) {
    fail<ShapeError>("{}: index is {}; its rank must be 0 or 1", op_, index.shape());
  }
  bool matches = slices.view.rank() == table.view.rank();
  for (int d = 0; matches && d < std::max(table.view.rank(), 1); ++d) {
    matches = extent_of(slices.view, d) == (d == dim ? index.count() : table.view.size(d));
  }
  if (!matches) {
    fail<ShapeError>(
        "{}: {} is {}; it must have the shape of {}, {}, with the length of index, {}, "
        "in dimension {}",
        op_, slices.name, slices.view.shape(), table.name, table.view.shape(), index.count(), dim);
  }
}

Value Checks::scalar(const char* name, const Scalar& value, DType dtype, DType stored) const {
  const auto convert_number = [&](auto number) {
    if (!visit_dtype(dtype, [&]<typename T> { return fits<T>(number); })) {
      fail<ValueError>("{}: {} {} cannot be converted to {} without overflow", op_, name,
                       text_of(number), dtype);
    }
    return convert_value(Value::of(number), dtype_of(number), stored);
  };
  return std::visit(convert_number, value.value());
}

Value Checks::element(const char* name, const Scalar& value, Named out) const {
  numeric(out);
  const DType dtype = out.view.dtype();
  return convert_value(scalar(name, value, dtype, dtype), dtype, dtype, out.view.is_conjugate());
}

void Checks::element_view(Named value, Named out) const {
  value.view.device() == Device::cpu() ? addressable(value) : usable(value);
  if (value.view.rank() != 0) {
    fail<ShapeError>("{}: {} is {}; its rank must be 0", op_, value.name, value.view.shape());
  }
  if (out.view.dtype() != value.view.dtype()) {
    numeric(out);
    numeric(value);
  }
}

}  // namespace strew
