// The extension module strew._core, which strew/_core.pyi describes.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays/families.h"
#include "strew/detail/host.h"
#include "strew/detail/testing.h"
#include "strew/vulkan.h"

namespace strew::python {
void bind_check(nanobind::module_& module);
void bind_profile(nanobind::module_& module);
}  // namespace strew::python

namespace {

namespace nb = nanobind;
using strew::DeviceKind;

std::vector<std::pair<std::string, std::string>> devices() {
  std::vector<std::pair<std::string, std::string>> found;
  for (const strew::Device device : strew::devices()) {
    found.emplace_back(name_of(device), strew::detail::describe(device));
  }
  return found;
}

std::vector<std::pair<std::string, bool>> vulkan_devices() {
  std::vector<std::pair<std::string, bool>> found;
  for (int index = 0; index < strew::vulkan::device_count(); ++index) {
    const auto device = strew::Device::vulkan(index);
    found.emplace_back(strew::detail::describe(device), strew::vulkan::is_emulation(device));
  }
  return found;
}

std::map<std::string, std::pair<bool, std::string>> backends() {
  const auto status = [](DeviceKind kind) {
    const auto [available, detail] = strew::detail::status_of(kind);
    return std::pair{available, detail};
  };
  return {{"cpu", status(DeviceKind::Cpu)},
          {"cuda", status(DeviceKind::Cuda)},
          {"vk", status(DeviceKind::Vulkan)}};
}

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
  module.def("devices", devices);
  module.def("backends", backends);
  module.def("vulkan_devices", vulkan_devices);
  using strew::vulkan::Properties;
  static const nb::handle type =
      nb::class_<Properties>(module, "VulkanProperties")
          .def_ro("name", &Properties::name)
          .def_ro("total_memory", &Properties::total_memory)
          .def_ro("multi_processor_count", &Properties::multiprocessors)
          .def_ro("warp_size", &Properties::subgroup_size)
          .def_ro("shared_memory_per_block", &Properties::shared_bytes)
          .def_ro("has_float64", &Properties::has_float64)
          .def_ro("has_float16_matrices", &Properties::has_float16_matrices)
          .def_ro("has_bfloat16_matrices", &Properties::has_bfloat16_matrices)
          .def_ro("is_integrated", &Properties::has_unified_memory)
          .release();
  module.attr("VulkanProperties") = type;
  module.def("vulkan_properties",
             [](int index) { return strew::vulkan::properties(strew::Device::vulkan(index)); });
  module.def("limit_vulkan", [] { strew::detail::cap_vulkan(INT32_MAX); });
  module.def("synchronize", strew::synchronize, nb::call_guard<strew::arrays::WithoutGil>());
  module.def("add_compiler_folder", strew::detail::add_compiler_folder);
  module.def("cache_folder", strew::detail::cache_folder);
  module.def("kernels_compiled", strew::detail::kernels_compiled);
  strew::python::bind_check(module);
  strew::python::bind_profile(module);
  strew::arrays::bind_copy(module);
  strew::arrays::bind_index(module);
  strew::arrays::bind_softmax(module);
  strew::arrays::bind_bincount(module);
  strew::arrays::bind_primitives(module);
}
