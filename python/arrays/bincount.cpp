// strew.bincount.
#include "call.h"
#include "families.h"
#include "gil.h"
#include "strew/detail/host.h"

namespace strew::arrays {
namespace {

nb::object bincount(nb::handle x, nb::handle weights, nb::handle minlength, nb::handle length,
                    nb::handle deterministic, nb::handle out, nb::handle wait) {
  Call call("bincount");
  call.set_waiting(wait);
  const int64_t least = call("minlength", minlength).count();
  BincountOptions options{.deterministic = call("deterministic", deterministic).flag()};
  const Array* given = call.write_out(out);
  const auto read_weights = [&] {
    if (weights.is_none()) return;
    const Array& array = call.read("weights", weights);
    if (array.element.is_opaque()) {
      array.argument.reject<DTypeError>("is {}, which can only be moved unconverted",
                                        array.element.name);
    }
    options.weights = array;
  };
  // A list goes to the device of the weights, so it is read after them.
  const bool listed = is_list(x);
  if (listed) read_weights();
  const Array& values =
      call.read_integers("x", x, [](DType dtype) { return dtype <= DType::Int64; });
  if (!listed) read_weights();

  if (given == nullptr && length.is_none()) {
    const auto allocate = [&](int64_t bins, DType dtype) -> View {
      const WithGil held;
      return call.make({bins}, element_of(dtype));
    };
    return call.run([&](const Stream& stream) {
      detail::bincount(values, least, options, std::cref(allocate), stream);
    });
  }

  const int64_t bins = length.is_none() ? given->count() : call("length", length).count();
  if (given != nullptr && given->count() != bins) {
    given->argument.reject<ShapeError>("has {} bins, but length is {}", given->count(), bins);
  }
  if (least > bins) {
    call("minlength", minlength)
        .reject<ValueError>("is {}, but the length is fixed at {}", least, bins);
  }
  const DType dtype = options.weights
                          ? detail::dtype_of_sums(options.weights->dtype(), Stream(values.device()))
                          : DType::Int64;
  const Array& result = call.result(given, {bins}, element_of(dtype));
  return call.run([&](const Stream& stream) { strew::bincount(result, values, options, stream); });
}

constexpr const char* kBincount = R"(Counts each value of the 1-d `x`, or sums its `weights`.

There is a bin for each value up to the largest, and there are at least `minlength`. `length` or
`out` fixes their number instead: then a value without a bin is an `IndexError`, and `wait` is as in
`gather`. Counts are int64. Sums are float32 for float32 weights, and otherwise float64.
`deterministic` is as in `scatter`.

>>> strew.bincount([0, 2, 2])
array([1, 0, 2])
>>> strew.bincount([0, 2, 2], np.array([0.5, 1.0, 2.0]), length=4)
array([0.5, 0. , 3. , 0. ])
)";

}  // namespace

void bind_bincount(nb::module_& module) {
  define(module, "bincount", kBincount, bincount, any("x"), any("weights") = nb::none(),
         any("minlength") = 0, any("length") = nb::none(), any("deterministic") = false,
         nb::kw_only(), any("out") = nb::none(), any("wait") = true);
}

}  // namespace strew::arrays
