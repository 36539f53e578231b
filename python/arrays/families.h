// The array functions of strew._core, family by family.
#pragma once

#include <nanobind/nanobind.h>

namespace strew::arrays {

void bind_copy(nanobind::module_& module);
void bind_index(nanobind::module_& module);
void bind_softmax(nanobind::module_& module);
void bind_bincount(nanobind::module_& module);

/// A parameter that takes any object, so that a wrong one gets our message and not nanobind's.
inline auto any(const char* name) { return nanobind::arg(name).none(); }

}  // namespace strew::arrays
