// Putting kernels into PyTorch's dispatcher.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

/// For the functions that _bridge.py calls.
#define STREW_EXPORT extern "C" [[gnu::visibility("default")]]

namespace strew::bridge {

/// Such as "gather.out", which is in aten, or "strew::group".
inline c10::OperatorHandle find_operator(const std::string& schema) {
  const size_t dot = std::min(schema.find('.'), schema.size());
  const std::string name = (schema.find(':') < dot ? "" : "aten::") + schema.substr(0, dot);
  const std::string overload = schema.substr(std::min(dot + 1, schema.size()));
  return c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), overload.c_str());
}

/// As messages and reports have it, such as "gather".
inline std::string short_name_of(const c10::OperatorHandle& handle) {
  const std::string& name = handle.operator_name().name;
  return name.substr(name.starts_with("aten::") ? 6 : 0);
}

/// Each of PyTorch's own, in namespace aten.
void for_each_operator(const auto& visit) {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto handle = dispatcher.findSchema(name);
    if (handle && name.getNamespace() == "aten") visit(*handle);
  }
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

/// For good: dropping a registration while another thread runs its kernel would crash. The
/// dispatcher's dumps show the `note`.
inline void register_kernel(const c10::OperatorHandle& handle, c10::DispatchKey key,
                            c10::KernelFunction kernel,
                            std::optional<c10::impl::CppSignature> signature = {},
                            const char* note = "strew") {
  struct : c10::WarningHandler {
    void process(const c10::Warning& /*warning*/) override {}
  } silence;  // PyTorch warns of each replaced kernel.
  const c10::WarningUtils::WarningHandlerGuard guard(&silence);
  static auto& registrations = *new std::vector<c10::RegistrationHandleRAII>;
  registrations.push_back(c10::Dispatcher::singleton().registerImpl(
      handle.operator_name(), key, std::move(kernel), signature, nullptr, note));
}

struct BoxedCall {
  c10::ArrayRef<c10::IValue> arguments() const {
    return torch::jit::last(*stack, handle.schema().arguments().size());
  }
  void run_original() const { original.callBoxed(handle, keys, stack); }

  const Original& original;
  const c10::OperatorHandle& handle;
  c10::DispatchKeySet keys;
  torch::jit::Stack* stack;
};

/// The same for `kernel(handle, keys, stack)`, which takes any signature.
template <typename Boxed>
void register_boxed(const c10::OperatorHandle& handle, c10::DispatchKey key, Boxed kernel,
                    const char* note = "strew") {
  struct Functor final : c10::OperatorKernel {
    explicit Functor(Boxed own) : kernel(std::move(own)) {}
    void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                    torch::jit::Stack* stack) const {
      kernel(op, keys, stack);
    }

    Boxed kernel;
  };
  auto functor = std::make_unique<Functor>(std::move(kernel));
  register_kernel(handle, key, c10::KernelFunction::makeFromBoxedFunctor(std::move(functor)), {},
                  note);
}

/// Replaces a kernel of any signature with `wrapper(BoxedCall)`.
void wrap_kernel(const c10::OperatorHandle& handle, c10::DispatchKey key, auto wrapper) {
  register_boxed(handle, key,
                 [original = kernel_of(handle, key), wrapper](const auto&... arguments) {
                   wrapper(BoxedCall{original, arguments...});
                 });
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
