// The array functions of strew._core, family by family.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <string>

#include "gil.h"

namespace strew::arrays {

void bind_copy(nanobind::module_& module);
void bind_index(nanobind::module_& module);
void bind_softmax(nanobind::module_& module);
void bind_bincount(nanobind::module_& module);
void bind_primitives(nanobind::module_& module);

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

auto guarded(const auto& function) { return guarded(std::function(function)); }

/// Throws a `TypeError` that says why the arguments do not fit.
void reject_arguments(const char* function, const char* parameters, const nanobind::args& args,
                      const nanobind::kwargs& kwargs);

/// As Python writes it in a list of parameters, such as "out=None".
inline std::string spelling_of(nanobind::kw_only /*marker*/) { return "*"; }
std::string spelling_of(const auto& parameter) {
  std::string text = parameter.name_;
  if constexpr (requires { parameter.value; }) {
    text.append("=").append(nanobind::repr(parameter.value).c_str());
  }
  return text;
}

/// `module.def` for a public array function. Each parameter is an `any`, or `kw_only`.
template <typename Function, typename First, typename... Others>
void define(nanobind::module_& module, const char* name, const char* doc, Function function,
            const First& first, const Others&... others) {
  const std::string parameters = (spelling_of(first) + ... + (", " + spelling_of(others)));
  const std::string signature = std::string("def ") + name + "(" + parameters + ")";
  const auto reject = [=](const nanobind::args& args, const nanobind::kwargs& kwargs) {
    reject_arguments(name, parameters.c_str(), args, kwargs);
  };
  module.def(name, guarded(function), first, others..., nanobind::sig(signature.c_str()), doc);
  // With any other text, nanobind would show the two as a list of overloads.
  module.def(name, guarded(reject), nanobind::sig(signature.c_str()), doc);
}

}  // namespace strew::arrays
