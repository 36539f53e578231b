#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays/gil.h"
#include "check/check.h"
#include "strew/error.h"
#include "strew/stream.h"

namespace strew::python {
namespace {

Device device_named(const std::string& name) {
  const std::vector<Device> all = devices();
  const auto device = std::ranges::find(all, name, [](Device each) { return name_of(each); });
  if (device == all.end()) throw DeviceError(name + " does not exist");
  return *device;
}

void start(const std::string& device) { Stream::create(device_named(device)); }

auto sample_names(const std::string& device) {
  return check::sample_names(device_named(device).kind);
}

auto run_sample(size_t number, const std::string& device, uint64_t seed) {
  const auto [failure, is_skipped, kernels] = check::run_sample(number, device_named(device), seed);
  return std::tuple(failure, is_skipped, kernels);
}

}  // namespace

void bind_check(nanobind::module_& module) {
  module.def("start", start, nanobind::call_guard<arrays::WithoutGil>());
  module.def("sample_names", sample_names);
  module.def("run_sample", run_sample, nanobind::call_guard<arrays::WithoutGil>());
}

}  // namespace strew::python
