// One argument of a Python function: its plain values, and the errors that name it.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string_view>

#include "gil.h"
#include "strew/ops.h"

namespace strew::arrays {

namespace nb = nanobind;

/// The UTF-8 of a Python string, which lives as long as the string.
std::string_view text_of(nb::handle string);

/// A dtype, under the name that all the libraries share. Only that tells opaque ones apart.
struct Element {
  DType dtype;
  nb::handle name;

  bool is_opaque() const { return dtype >= DType::Bits8; }
  bool operator==(const Element& other) const { return name.is(other.name); }
};

Element element_of(DType dtype);

struct Argument {
  const char* function;
  const char* name;
  nb::handle value;

  /// Throws "function: name ...", ending in `format` as Python's `str.format` fills it.
  template <typename Failure, typename... Values>
  [[noreturn]] void reject(const char* format, const Values&... values) const {
    const nb::str cause = nb::str(format).format(values...);
    throw Failure(std::string(text_of(nb::str("{}: {} {}").format(function, name, cause))));
  }
  [[noreturn]] void reject_type(const char* wanted) const;

  /// Runs `ask`, which calls into Python. What that raises becomes an error about this argument,
  /// which "cannot be `verb`".
  template <typename Ask>
  decltype(auto) attempt(const char* verb, Ask ask) const {
    try {
      return ask();
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      blame(verb, error);
    } catch (...) {
      rethrow_or_wait();
    }
  }

  bool flag() const;
  int dim() const;
  /// None is `Set`.
  Reduce reduction() const;
  /// An integer, 0 or more.
  int64_t count() const;
  /// Nothing unless it is a Python number or a NumPy scalar that holds one.
  std::optional<Scalar> number() const;
  /// `dtype` is this argument or its dtype, in any library's spelling.
  Element element(nb::handle dtype) const;

 private:
  int64_t integer(int64_t lowest, int64_t highest) const;
  [[noreturn]] void blame(const char* verb, const nb::python_error& error) const;
};

/// `module.name`, or null if the program has not imported that module. Never imports it.
nb::object find_loaded(const char* module, const char* name);
bool is_instance(nb::handle value, const char* module, const char* type);
/// Unlike `isinstance`, this ignores `__class__`.
bool derives(nb::handle value, nb::handle type);
bool is_numpy_scalar(nb::handle value);

}  // namespace strew::arrays
