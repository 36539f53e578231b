// Putting kernels into PyTorch's dispatcher.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace strew::bridge {

inline c10::OperatorHandle find_operator(const std::string& name, const char* overload) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(("aten::" + name).c_str(), overload);
}

/// For good: dropping a registration while another thread runs its kernel would crash.
template <typename Kernel>
void register_kernel(const c10::OperatorHandle& handle, c10::DispatchKey key,
                     std::unique_ptr<Kernel> kernel) {
  static auto& registrations = *new std::vector<c10::RegistrationHandleRAII>;
  registrations.push_back(c10::Dispatcher::singleton().registerImpl(
      handle.operator_name(), key, c10::KernelFunction::makeFromBoxedFunctor(std::move(kernel)),
      std::nullopt, nullptr, "strew"));
}

/// Returns null, or what went wrong. Only the first call does anything.
template <void (&kInstall)()>
const char* install_once() {
  static const std::string failure = []() -> std::string {
    try {
      kInstall();
      return "";
    } catch (const std::exception& error) {
      return error.what();
    }
  }();
  return failure.empty() ? nullptr : failure.c_str();
}

}  // namespace strew::bridge
