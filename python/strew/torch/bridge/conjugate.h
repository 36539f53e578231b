// PyTorch resolves a lazy conjugate in a pass of its own before `_to_copy`, though the `copy_` that
// follows could conjugate as it goes.
#pragma once

#include "registry.h"

namespace strew::bridge {

/// Stands in for that pass, and skips it if strew is the next to see the tensor.
class ConjugateInCopy final : public c10::OperatorKernel {
 public:
  /// Whether the kernel that copies for a device's key is strew's.
  using Takes = bool (*)(c10::DispatchKey key);

  static void install(Takes takes) {
    const auto handle = find_operator("_to_copy", "");
    register_kernel(handle, c10::DispatchKey::Conjugate,
                    std::make_unique<ConjugateInCopy>(handle, takes));
  }

  ConjugateInCopy(const c10::OperatorHandle& handle, Takes takes)
      : original_(kernel_of(handle, c10::DispatchKey::Conjugate)), takes_(takes) {}

  /// (self, dtype, layout, device, pin_memory, non_blocking, memory_format)
  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet keys,
                  torch::jit::Stack* stack) const {
    using c10::DispatchKey;
    const auto arguments = torch::jit::last(*stack, handle.schema().arguments().size());
    const auto below =
        keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, DispatchKey::Conjugate);
    const DispatchKey next = below.remove(DispatchKey::BackendSelect).highestPriorityTypeId();
    const bool stays =
        arguments[3].isNone() || arguments[3].toDevice() == arguments[0].toTensor().device();
    if (stays && takes_(next)) {
      handle.redispatchBoxed(below, stack);
    } else {
      original_.callBoxed(handle, keys, stack);
    }
  }

 private:
  Original original_;
  Takes takes_;
};

}  // namespace strew::bridge
