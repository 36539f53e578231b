// The extension module strew._core, which strew/_core.pyi describes.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arrays/families.h"
#include "strew/detail/host.h"

namespace strew::python {
void bind_check(nanobind::module_& module);
void bind_devices(nanobind::module_& module);
void bind_profile(nanobind::module_& module);
}  // namespace strew::python

namespace {

namespace nb = nanobind;

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const strew::IndexError& error) {
    PyErr_SetString(PyExc_IndexError, error.what());
  } catch (const strew::DTypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const strew::MemoryError& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  } catch (const strew::DeviceError& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  } catch (const strew::Error& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  }
}

}  // namespace

NB_MODULE(_core, module) {       // NOLINT(performance-unnecessary-value-param)
  nb::set_leak_warnings(false);  // A daemon thread may hold a profile to the end.
  nb::register_exception_translator(translate);
  module.attr("version") = STREW_VERSION;
  static const nb::handle kept = nb::dict().release();
  module.attr("kept") = kept;
  module.def("add_compiler_folder", strew::detail::add_compiler_folder);
  module.def("cache_folder", strew::detail::cache_folder);
  module.def("kernels_compiled", strew::detail::kernels_compiled);
  strew::python::bind_check(module);
  strew::python::bind_devices(module);
  strew::python::bind_profile(module);
  strew::arrays::bind_copy(module);
  strew::arrays::bind_index(module);
  strew::arrays::bind_softmax(module);
  strew::arrays::bind_bincount(module);
  strew::arrays::bind_primitives(module);
}
