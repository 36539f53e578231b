#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arrays/gil.h"
#include "strew/profile.h"

namespace strew::python {
namespace {

namespace nb = nanobind;

nb::dict fields_of(const Profile::Kernel& kernel) {
  nb::dict fields;
  fields["name"] = kernel.name;
  fields["device"] = name_of(kernel.device);
  fields["start"] = kernel.start;
  fields["seconds"] = kernel.seconds;
  return fields;
}

nb::dict fields_of(const Profile::Call& call) {
  nb::list kernels;
  for (const Profile::Kernel& kernel : call.kernels) kernels.append(fields_of(kernel));
  nb::dict fields;
  fields["op"] = call.op;
  fields["device"] = name_of(call.device);
  fields["plan"] = call.plan;
  fields["bytes"] = call.bytes;
  fields["kernels"] = kernels;
  fields["cache_misses"] = call.cache_misses;
  fields["thread"] = call.thread;
  fields["stream"] = call.stream;
  fields["start"] = call.start;
  fields["host_seconds"] = call.host_seconds;
  fields["device_seconds"] = call.device_seconds;
  fields["gigabytes_per_second"] = call.gigabytes_per_second();
  return fields;
}

nb::list calls_of(const Profile& profile) {
  const std::vector<Profile::Call> calls = [&] {
    const arrays::WithoutGil waiting;
    return profile.calls();
  }();
  nb::list list;
  for (const Profile::Call& call : calls) list.append(fields_of(call));
  return list;
}

}  // namespace

void bind_profile(nb::module_& module) {
  // A type is bound once in a process, however often the module is imported.
  static const nb::handle type =
      nb::class_<Profile>(module, "Profile")
          .def(nb::init<>())
          .def("stop", &Profile::stop)
          .def("calls", calls_of)
          .def("table", &Profile::table, nb::call_guard<arrays::WithoutGil>())
          .def("chrome_trace", &Profile::chrome_trace, nb::call_guard<arrays::WithoutGil>())
          .release();
  module.attr("Profile") = type;
}

}  // namespace strew::python
