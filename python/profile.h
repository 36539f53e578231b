#pragma once

#include <nanobind/nanobind.h>

namespace strew::python {

void bind_profile(nanobind::module_& module);

}  // namespace strew::python
