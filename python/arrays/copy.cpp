// strew.copy, strew.contiguous and strew.fill.
#include "call.h"
#include "families.h"
#include "strew/ops.h"

namespace strew::arrays {
namespace {

nb::object run_copy(Call& call, const Array& dst, const Array& src) {
  return call.run([&](const Stream& stream) {
    strew::copy(dst, src, stream);
    // A page-locked source is read only when the stream reaches the copy.
    if (src.device() != stream.device()) stream.synchronize();
  });
}

nb::object copy(nb::handle dst, nb::handle src) {
  Call call("copy", Call::Devices::HostToo);
  const Array& to = call.write("dst", dst);
  return run_copy(call, to, call.read("src", src));
}

constexpr const char* kCopy = R"(Writes `src` into `dst`, and returns `dst`.

`src` is broadcast to the shape of `dst` and cast to its dtype. If they overlap, the result is as
if `src` were read first. One of them may be on the CPU and the other on a GPU.

>>> strew.copy(np.empty((2, 3), np.int32), np.array([1.5, 2.5, 3.5]))
array([[1, 2, 3],
       [1, 2, 3]], dtype=int32)
)";

nb::object contiguous(nb::handle x, nb::handle dtype, nb::handle out) {
  Call call("contiguous", Call::Devices::HostToo);
  const Array* given = call.write_out(out);
  const Array& src = call.read("x", x);
  const Element element = !dtype.is_none()   ? call("dtype", dtype).element(dtype)
                          : given != nullptr ? given->element
                                             : src.element;
  if (element != src.element && (element.is_opaque() || src.element.is_opaque())) {
    src.argument.reject<DTypeError>("is {}, and cannot become {}; {} can only be moved unconverted",
                                    src.element.name, element.name,
                                    (element.is_opaque() ? element : src.element).name);
  }
  if (given == nullptr) {
    const bool is_ready = src.is_contiguous() && !src.is_conjugate() && element == src.element;
    if (is_ready && src.library->maker() != nullptr) return src.object;
  } else if (given->element != element) {
    given->argument.reject<DTypeError>("is {}, but dtype is {}", given->element.name, element.name);
  } else if (given->shape() != src.shape() || !given->is_contiguous()) {
    given->argument.reject<ShapeError>(
        "has shape {} and strides {}; it must be row-major, in the shape of x, {}",
        tuple_of(given->shape()), tuple_of(given->strides()), tuple_of(src.shape()));
  }
  return run_copy(call, call.result(given, src.shape(), element), src);
}

constexpr const char* kContiguous = R"(`x` in row-major order, cast to `dtype` if that is given.

An `x` that is so already is returned itself. `dtype` may be in any library's spelling. An `out`
must be row-major too, and sets the dtype.

>>> strew.contiguous(np.arange(6).reshape(2, 3).T, "float32")
array([[0., 3.],
       [1., 4.],
       [2., 5.]], dtype=float32)
)";

nb::object fill(nb::handle x, nb::handle value) {
  Call call("fill", Call::Devices::HostToo);
  const Array& dst = call.write("x", x);
  // No number converts to an opaque dtype. But zero is no bits set, and a NumPy scalar has its own.
  const bool opaque = dst.element.is_opaque();
  const auto number =
      opaque && is_numpy_scalar(value) ? std::nullopt : call("value", value).number();
  if (number && opaque && number->value() == Scalar(0).value()) {
    return call.run([&](const Stream& stream) { zero(dst, stream); });
  }
  if (number) return call.run([&](const Stream& stream) { strew::fill(dst, *number, stream); });

  const Array& element = call.read("value", value, "a number or a 0-d array");
  if (dst.device() == Device::cpu() && element.device() != Device::cpu()) {
    element.argument.reject<ValueError>("is on {}, but x is on cpu; they must be on one device",
                                        name_of(element.device()).c_str());
  }
  return call.run([&](const Stream& stream) { strew::fill(dst, element, stream); });
}

constexpr const char* kFill = R"(Sets every element of `x` to `value`, and returns `x`.

`value` is a number in the range of the dtype, or a 0-d array, which is cast as `copy` casts. A GPU
reads such an array without synchronising.

>>> x = np.zeros(5)
>>> strew.fill(x[::2], 7)
array([7., 7., 7.])
>>> x
array([7., 0., 7., 0., 7.])
)";

}  // namespace

void bind_copy(nb::module_& module) {
  define(module, "copy", kCopy, copy, any("dst"), any("src"));
  define(module, "contiguous", kContiguous, contiguous, any("x"), any("dtype") = nb::none(),
         nb::kw_only(), any("out") = nb::none());
  define(module, "fill", kFill, fill, any("x"), any("value"));
}

}  // namespace strew::arrays
