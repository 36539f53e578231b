#include "library.h"

#include <array>

#include "libraries/cupy.h"
#include "libraries/jax.h"
#include "libraries/numpy.h"
#include "libraries/pytorch.h"

namespace strew::arrays {
namespace {

const NumPy numpy;
const PyTorch pytorch;
const CuPy cupy;
const Jax jax;

}  // namespace

nb::tuple tuple_of(Ints shape) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(shape)));
  if (!tuple.is_valid()) nb::raise_python_error();
  for (int d = 0; d < std::ssize(shape); ++d) {
    PyTuple_SetItem(tuple.ptr(), d, nb::cast(shape[d]).release().ptr());
  }
  return tuple;
}

const Library* Library::of(nb::handle value) {
  for (const Library* library : std::array<const Library*, 4>{&numpy, &pytorch, &cupy, &jax}) {
    if (library->owns(value)) return library;
  }
  return nullptr;
}

const Maker& Maker::usual_on(Device device) {
  if (device == Device::cpu()) return numpy;
  return cupy;
}

nb::object Library::convert(nb::handle array, nb::handle dtype) const {
  return array.attr("astype")(dtype);
}

void Library::order_before(nb::handle array, const Stream& stream) const {
  export_for(array, stream);
}

nb::handle Library::module() const {
  if (!module_.is_valid()) module_ = nb::module_::import_(module_name_).release();
  return module_;
}

bool Library::owns(nb::handle value) const {
  if (!type_.is_valid()) type_ = find_loaded(module_name_, type_name_).release();
  return type_.is_valid() && nb::isinstance(value, type_);
}

}  // namespace strew::arrays
