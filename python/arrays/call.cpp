#include "call.h"

#include <stdexcept>

#include "gil.h"

namespace strew::arrays {
namespace {

/// Whether every element lies where a view can address it.
bool is_aligned(const Memory& memory, DType dtype) {
  const bool in_parts =
      memory.device == Device::cpu() && dtype >= DType::Complex32 && dtype <= DType::Complex128;
  auto misfit = reinterpret_cast<uintptr_t>(memory.data) % (size_of(dtype) / (in_parts ? 2 : 1));
  for (int d = 0; d < memory.shape.size(); ++d) {
    if (memory.shape[d] == 0) return true;
    if (memory.shape[d] > 1) misfit |= memory.byte_strides[d] % size_of(dtype);
  }
  return misfit == 0;
}

View view_of(const Argument& argument, const Memory& memory, DType dtype) {
  Extents strides = memory.byte_strides;
  for (int64_t& stride : strides) stride /= size_of(dtype);
  try {
    const Layout layout(ints(memory.shape), ints(strides));
    return {memory.data, dtype, layout, memory.device, memory.conjugate};
  } catch (const ShapeError& error) {
    argument.reject<ShapeError>("cannot be addressed: {}", error.what());
  }
}

/// `object` stands for `argument`, and has been admitted.
Array open(const Argument& argument, Access access, const Library& library, nb::object object) {
  const nb::object dtype = library.dtype_of(object);
  const Element element = argument.element(dtype);
  Memory memory = library.memory_of({argument.function, argument.name, object});
  if (access == Access::Write && !memory.writable) {
    argument.reject<ValueError>("is read-only, so it cannot be written");
  }
  if (!is_aligned(memory, element.dtype)) {
    if (access == Access::Read && memory.device == Device::cpu()) {
      return open(argument, access, library, library.convert(object, dtype));
    }
    argument.reject<ValueError>(
        "is unaligned: its address, {:#x}, and its strides in bytes, {}, must be multiples of {}",
        reinterpret_cast<uintptr_t>(memory.data), tuple_of(ints(memory.byte_strides)),
        size_of(element.dtype));
  }
  const View view = view_of(argument, memory, element.dtype);
  return {view, argument, access, element, &library, std::move(object), std::move(memory.loan)};
}

Array open(const Argument& argument, Access access, const char* wanted) {
  const Library* library = Library::of(argument.value);
  if (library == nullptr) argument.reject_type(wanted);
  return open(argument, access, *library, library->admit(argument, access));
}

/// NumPy reads a tuple of arrays or lists as coordinates, which an index here never is.
void check_no_coordinates(const Argument& index) {
  if (!PyTuple_Check(index.value.ptr())) return;
  for (const nb::handle item : nb::borrow<nb::tuple>(index.value)) {
    const bool is_nested = PyList_Check(item.ptr()) || PyTuple_Check(item.ptr()) ||
                           PyRange_Check(item.ptr()) ||
                           nb::cast<int>(nb::getattr(item, "ndim", nb::int_(0))) != 0;
    if (!is_nested) continue;
    index.reject<DTypeError>(
        "is a tuple of arrays, which NumPy reads as coordinates; it must be one array of positions "
        "along one dimension. For coordinates in a row-major array a, use a.reshape(-1) with "
        "np.ravel_multi_index({0}, a.shape). To stack the arrays, pass np.stack({0})",
        index.name);
  }
}

bool holds_integers(Element element) {
  const std::string_view name = text_of(element.name);
  return name.starts_with("int") || name.starts_with("uint");
}

/// From 2^63 on, a uint64 has become a negative int64, which is all that an operator could report.
void check_none_wrapped(const Array& converted) {
  // A GPU would have to wait.
  if (converted.empty() || converted.device() != Device::cpu()) return;
  const auto lowest = nb::cast<int64_t>(converted.object.attr("min")().attr("item")());
  if (lowest >= 0) return;
  converted.argument.reject<std::out_of_range>("holds {}, which is out of bounds for any array",
                                               static_cast<uint64_t>(lowest));
}

}  // namespace

bool is_list(nb::handle value) {
  PyObject* const object = value.ptr();
  return PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object) ||
         PyLong_Check(object) || is_numpy_scalar(value);
}

const Array& Call::write(const char* name, nb::handle value) {
  const Argument argument = (*this)(name, value);
  return add(argument.attempt("written", [&] {
    return open(argument, Access::Write, "an array of NumPy, CuPy or PyTorch");
  }));
}

const Array& Call::read(const char* name, nb::handle value, const char* wanted) {
  const Argument argument = (*this)(name, value);
  return add(argument.attempt("read", [&] {
    if (!is_numpy_scalar(value)) return open(argument, Access::Read, wanted);
    const Maker& numpy = Maker::usual_on(Device::cpu());
    return open(argument, Access::Read, numpy, numpy.from_list(value, Device::cpu()));
  }));
}

const Array& Call::read_integers(const char* name, nb::handle value, bool (*suits)(DType)) {
  const Argument argument = (*this)(name, value);
  return add(argument.attempt("read", [&] {
    check_no_coordinates(argument);
    const bool listed = is_list(value);
    Array array = listed ? open(argument, Access::Read, maker(), maker().from_list(value, device()))
                         : open(argument, Access::Read, "an array or a list of integers");
    // The libraries take an empty list for one of floats.
    if (suits(array.dtype()) || !(holds_integers(array.element) || (listed && array.empty()))) {
      return array;
    }
    const nb::handle integer = reinterpret_cast<PyObject*>(&PyLong_Type);
    Array converted =
        open(argument, Access::Read, *array.library, array.library->convert(array.object, integer));
    if (array.dtype() == DType::Bits64) check_none_wrapped(converted);
    return converted;
  }));
}

const Array& Call::make(Ints shape, Element element) {
  Argument result = (*this)("the result", {});
  return add(result.attempt("allocated", [&] {
    nb::object made = maker().empty(shape, element, device());
    result.value = made;
    return open(result, Access::Write, maker(), std::move(made));
  }));
}

const Array& Call::add(Array&& array) {
  const bool one_on_host = array.device() == Device::cpu() || device() == Device::cpu();
  if (placed_ != nullptr && array.device() != device() &&
      !(one_on_host && devices_ == Devices::HostToo)) {
    array.argument.reject<ValueError>("is on {}, but {} is on {}; they must be on one device",
                                      name_of(array.device()).c_str(), placed_->argument.name,
                                      name_of(device()).c_str());
  }
  // Opaque dtypes of one size look alike to the operators.
  if (opaque_ != nullptr && array.element.is_opaque() && array.element != opaque_->element) {
    array.argument.reject<DTypeError>("is {}, but {} is {}; these can only be moved unconverted",
                                      array.element.name, opaque_->argument.name,
                                      opaque_->element.name);
  }
  const Array& added = arrays_.emplace_back(std::move(array));
  if (placed_ == nullptr || (device() == Device::cpu() && added.device() != device())) {
    placed_ = &added;
    maker_ = nullptr;
  }
  if (maker_ == nullptr && added.device() == device()) maker_ = added.library->maker();
  if (opaque_ == nullptr && added.element.is_opaque()) opaque_ = &added;
  if (added.access == Access::Write) destination_ = &added;
  return added;
}

nb::object Call::run_erased(const std::function<void(const Stream&)>& compute) {
  Stream stream(device());
  bool borrows = false;
  if (device() != Device::cpu()) {
    if (maker_ != nullptr) stream = maker_->current_stream(device());
    for (const auto& array : arrays_) {
      if (array.library == maker_ || array.device() != device()) continue;
      array.argument.attempt("read", [&] { array.library->order_before(array.object, stream); });
      borrows = true;
    }
  }
  try {
    const WithoutGil released;
    compute(stream.with(detail::Caller{.waits = waits_}));
    // A library that does not know of this stream may reuse its array's memory once we return.
    if (borrows) stream.synchronize();
  } catch (const DTypeError& error) {
    throw DTypeError(with_dtype_names(error.what()));
  }
  if (destination_ == nullptr) return nb::none();
  const nb::handle given = destination_->argument.value;
  if (!given.is(destination_->object)) given[nb::ellipsis()] = destination_->object;
  return nb::borrow(given);
}

/// The operators know an opaque dtype only as "bits16" or the like.
std::string Call::with_dtype_names(const char* message) const {
  nb::object text = nb::str(message);
  for (const auto& array : arrays_) {
    if (array.element.is_opaque()) {
      text = text.attr("replace")(element_of(array.dtype()).name, array.element.name);
    }
  }
  return std::string(text_of(text));
}

}  // namespace strew::arrays
