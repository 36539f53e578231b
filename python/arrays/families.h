// The array functions of strew._core, family by family.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>

#include "gil.h"

namespace strew::arrays {

void bind_copy(nanobind::module_& module);
void bind_index(nanobind::module_& module);
void bind_softmax(nanobind::module_& module);
void bind_bincount(nanobind::module_& module);

/// A parameter that takes any object, so that a wrong one gets our message and not nanobind's.
inline auto any(const char* name) { return nanobind::arg(name).none(); }

/// `function`, safe against the exit wherever it runs Python code, such as an `__index__`.
template <typename Result, typename... Parameters>
auto guarded(std::function<Result(Parameters...)> function) {
  return [function = std::move(function)](Parameters... arguments) -> Result {
    try {
      return function(arguments...);
    } catch (...) {
      rethrow_or_wait();
    }
  };
}

/// `module.def` for an array function.
template <typename Function, typename... Extras>
void define(nanobind::module_& module, const char* name, Function function,
            const Extras&... extras) {
  module.def(name, guarded(std::function(function)), extras...);
}

}  // namespace strew::arrays
