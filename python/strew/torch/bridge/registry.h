// Putting kernels into PyTorch's dispatcher.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace strew::bridge {

inline c10::OperatorHandle find_operator(const std::string& name, const char* overload) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(("aten::" + name).c_str(), overload);
}

/// A copy stays callable if the kernel is itself an override and its owner withdraws it. Before
/// 2.14, PyTorch gives only a reference, which then throws.
auto kernel_of(const auto& handle, c10::DispatchKey key) {
  if constexpr (requires { handle.lookup({}); }) {
    return handle.lookup(c10::DispatchKeySet(key));
  } else {
    return handle.getComputedKernelForDispatchKey(key);
  }
}
using Original = decltype(kernel_of(std::declval<c10::OperatorHandle>(), {}));

struct Silence : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

/// For good: dropping a registration while another thread runs its kernel would crash.
template <typename Kernel>
void register_kernel(const c10::OperatorHandle& handle, c10::DispatchKey key,
                     std::unique_ptr<Kernel> kernel) {
  static auto& registrations = *new std::vector<c10::RegistrationHandleRAII>;
  Silence silence;  // PyTorch warns of each replaced kernel.
  const c10::WarningUtils::WarningHandlerGuard guard(&silence);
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
