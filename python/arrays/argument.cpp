#include "argument.h"

#include <array>
#include <cmath>

#include "strew/layout.h"

namespace strew::arrays {
namespace {

/// The one string with this text, which is never freed.
nb::handle interned(const char* text) {
  PyObject* string = PyUnicode_InternFromString(text);
  if (string == nullptr) nb::raise_python_error();
  return string;
}

std::optional<DType> dtype_named(std::string_view name) {
  using enum DType;
  for (int code = 0; DType(code) < Bits8; ++code) {
    if (name == name_of(DType(code))) return DType(code);
  }
  if (name.starts_with("float8_")) return Bits8;
  if (name == "uint16") return Bits16;
  if (name == "uint32") return Bits32;
  if (name == "uint64" || name.starts_with("datetime64") || name.starts_with("timedelta64")) {
    return Bits64;
  }
  return std::nullopt;
}

nb::str shared_name(nb::handle dtype) {
  if (is_instance(dtype, "torch", "dtype")) {
    return nb::str(nb::str(dtype).attr("removeprefix")("torch."));
  }
  // NumPy lacks some of our names, such as "bfloat16".
  if (nb::isinstance<nb::str>(dtype) && dtype_named(text_of(dtype))) return nb::str(dtype);
  return nb::str(nb::module_::import_("numpy").attr("dtype")(dtype));
}

}  // namespace

std::string_view text_of(nb::handle string) {
  const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), nullptr);
  if (text == nullptr) nb::raise_python_error();
  return text;
}

nb::object find_loaded(const char* module, const char* name) {
  const nb::handle loaded = PyDict_GetItemString(PyImport_GetModuleDict(), module);
  return loaded.is_valid() ? nb::getattr(loaded, name, nb::handle()) : nb::object();
}

bool is_instance(nb::handle value, const char* module, const char* type) {
  const nb::object found = find_loaded(module, type);
  return found.is_valid() && nb::isinstance(value, found);
}

bool derives(nb::handle value, nb::handle type) {
  return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

bool is_numpy_scalar(nb::handle value) {
  static nb::handle generic;
  if (!generic.is_valid()) generic = find_loaded("numpy", "generic").release();
  return generic.is_valid() && derives(value, generic);
}

Element element_of(DType dtype) {
  static std::array<nb::handle, static_cast<size_t>(DType::Bits128) + 1> names;
  nb::handle& name = names.at(static_cast<size_t>(dtype));
  if (!name.is_valid()) name = interned(std::string(name_of(dtype)).c_str());
  return {dtype, name};
}

Element Argument::element(nb::handle dtype) const {
  // NumPy takes microseconds to name a dtype. This maps each spelling to (DType, name).
  static const nb::handle known = nb::dict().release();
  if (const nb::handle entry = PyDict_GetItem(known.ptr(), dtype.ptr()); entry.is_valid()) {
    const auto pair = nb::borrow<nb::tuple>(entry);
    return {DType(nb::cast<int>(pair[0])), pair[1]};
  }
  const nb::str text = attempt("understood", [&] { return shared_name(dtype); });
  const std::optional<DType> found = dtype_named(text_of(text));
  if (!found) reject<DTypeError>("is {}, a dtype that strew does not take", text);
  const Element element{*found, interned(text.c_str())};
  known[dtype] = nb::make_tuple(static_cast<int>(element.dtype), element.name);
  return element;
}

void Argument::reject_type(const char* wanted) const {
  const nb::str type = nb::str("{0.__module__}.{0.__name__}").format(value.type());
  reject<DTypeError>("is of type {}; it must be {}", type.attr("removeprefix")("builtins."),
                     wanted);
}

void Argument::blame(const char* verb, const nb::python_error& error) const {
  const nb::str cause(error.value());
  const auto says = [&](auto... phrases) {
    return ((text_of(cause).find(phrases) != std::string_view::npos) || ...);
  };
  constexpr const char* kFormat = "cannot be {}: {}";
  // The libraries give most failures of memory and of the driver no type of their own.
  if (error.matches(PyExc_MemoryError) ||
      says("ut of memory", "allocate memory", "is too big", "size calculation overflowed")) {
    reject<MemoryError>(kFormat, verb, cause);
  }
  if (says("CUDA error", "CUDA_ERROR", "cudaError")) reject<DeviceError>(kFormat, verb, cause);
  if (error.matches(PyExc_ImportError)) {
    reject<DTypeError>("cannot be {}: {}; install it, or pass out=", verb, cause);
  }
  if (error.matches(PyExc_TypeError) || error.matches(PyExc_AttributeError)) {
    reject<DTypeError>(kFormat, verb, cause);
  }
  reject<ValueError>(kFormat, verb, cause);
}

bool Argument::flag() const {
  if (!PyBool_Check(value.ptr()) && !number()) reject_type("True or False");
  return PyObject_IsTrue(value.ptr()) == 1;
}

int64_t Argument::integer(int64_t lowest, int64_t highest) const {
  const nb::object whole = nb::steal(PyNumber_Index(value.ptr()));
  if (!whole.is_valid()) {
    PyErr_Clear();
    reject_type("an integer");
  }
  int64_t result = 0;
  if (!nb::try_cast(whole, result) || result < lowest || result > highest) {
    reject<ValueError>("is {}; it must lie in [{}, {}]", whole, lowest, highest);
  }
  return result;
}

int Argument::dim() const { return static_cast<int>(integer(-kMaxRank, kMaxRank - 1)); }

Reduce Argument::reduction() const {
  using enum Reduce;
  constexpr std::array<std::pair<const char*, Reduce>, 7> kNames{{{"sum", Sum},
                                                                  {"prod", Prod},
                                                                  {"mean", Mean},
                                                                  {"amin", Amin},
                                                                  {"amax", Amax},
                                                                  {"min", Amin},
                                                                  {"max", Amax}}};
  if (value.is_none()) return Set;
  if (!nb::isinstance<nb::str>(value)) reject_type("a string or None");
  for (const auto& [spelling, reduce] : kNames) {
    if (PyUnicode_CompareWithASCIIString(value.ptr(), spelling) == 0) return reduce;
  }
  reject<ValueError>("is {!r}; it must be None, 'sum', 'prod', 'mean', 'amin' or 'amax'", value);
}

int64_t Argument::count() const { return integer(0, INT64_MAX); }

std::optional<Scalar> Argument::number() const {
  nb::object plain = nb::borrow(value);
  if (is_numpy_scalar(value)) {
    // The item of a date or a duration can be an int.
    if (element(value.attr("dtype")).dtype == DType::Bits64 &&
        !is_instance(value, "numpy", "unsignedinteger")) {
      return std::nullopt;
    }
    plain = value.attr("item")();
  }
  PyObject* const held = plain.ptr();
  if (PyFloat_Check(held)) return PyFloat_AsDouble(held);
  if (PyComplex_Check(held)) {
    return std::complex(PyComplex_RealAsDouble(held), PyComplex_ImagAsDouble(held));
  }
  if (!PyLong_Check(held)) return std::nullopt;
  int overflow = 0;
  const int64_t whole = PyLong_AsLongLongAndOverflow(held, &overflow);
  if (overflow == 0) return whole;
  const auto rounded = attempt("converted", [&] { return static_cast<double>(nb::float_(plain)); });
  // An integer just below int64's range must not round into it.
  return rounded == -0x1p63 ? std::nextafter(rounded, -HUGE_VAL) : rounded;
}

}  // namespace strew::arrays
