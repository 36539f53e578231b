// The devices and the backends that this machine has.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays/gil.h"
#include "strew/detail/host.h"
#include "strew/detail/testing.h"
#include "strew/vulkan.h"

namespace strew::python {
namespace {

namespace nb = nanobind;

std::vector<std::pair<std::string, std::string>> described_devices() {
  std::vector<std::pair<std::string, std::string>> found;
  for (const Device device : devices()) {
    found.emplace_back(name_of(device), detail::describe(device));
  }
  return found;
}

std::vector<std::pair<std::string, bool>> vulkan_devices() {
  std::vector<std::pair<std::string, bool>> found;
  for (int index = 0; index < vulkan::device_count(); ++index) {
    const auto device = Device::vulkan(index);
    found.emplace_back(detail::describe(device), vulkan::is_emulation(device));
  }
  return found;
}

std::map<std::string, std::pair<bool, std::string>> backends() {
  const auto status = [](DeviceKind kind) {
    const detail::BackendStatus found = detail::status_of(kind);
    return std::pair{found.available, found.detail};
  };
  return {{"cpu", status(DeviceKind::Cpu)},
          {"cuda", status(DeviceKind::Cuda)},
          {"vk", status(DeviceKind::Vulkan)}};
}

}  // namespace

void bind_devices(nb::module_& module) {
  module.def("devices", described_devices);
  module.def("backends", backends);
  module.def("vulkan_devices", vulkan_devices);
  using vulkan::Properties;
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
             [](int index) { return vulkan::properties(Device::vulkan(index)); });
  module.def("limit_vulkan", [] { detail::cap_vulkan(INT32_MAX); });
  module.def("synchronize", synchronize, nb::call_guard<arrays::WithoutGil>());
}

}  // namespace strew::python
