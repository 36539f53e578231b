// What `import strew.torch.vulkan` loads: the device "vk", in PyTorch's slot PrivateUse1.
//
// It is compiled apart from the drop-in, whose users thus neither wait for it nor depend on the
// many more of PyTorch's interfaces that a device needs.
#include <torch/library.h>

#include "conjugate.h"
#include "registry.h"
#include "vk/hooks.h"
#include "vk/kernel.h"

namespace strew::bridge::vk {
namespace {

/// Their CPU kernels read only metadata. PyTorch builds every other view from these.
constexpr std::array kViews{"as_strided",         "view",
                            "_reshape_alias",     "unfold",
                            "view_as_real",       "view_as_complex",
                            "is_set_to",          "set_.source_Tensor",
                            "set_.source_Storage"};

/// Composites in name only: they look for a kernel of the device's outside the dispatcher.
constexpr std::array kNativeComposites{"convolution", "_convolution", "convolution_backward",
                                       "conj_physical_", "mode.values"};

void run_cpu_kernel(const c10::OperatorHandle& handle, torch::jit::Stack* stack) {
  handle.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
}

void record_stream(at::Tensor& /*self*/, c10::Stream /*stream*/) {}

torch::Library& new_library(const char* space) {
  return *new torch::Library(torch::Library::IMPL, space, kKey, __FILE__, __LINE__);
}

void register_tensors(torch::Library& aten) {
  aten.impl("empty.memory_format", TORCH_FN(empty));
  aten.impl("empty_strided", TORCH_FN(empty_strided));
  aten.impl("resize_", TORCH_FN(resize));
  aten.impl("set_", TORCH_FN(clear_storage));
  aten.impl("set_.source_Storage_storage_offset", TORCH_FN(set_storage));
  aten.impl("_lazy_clone", TORCH_FN(lazy_clone));
  aten.impl("_has_compatible_shallow_copy_type", TORCH_FN(can_take_data));
  aten.impl("_local_scalar_dense", TORCH_FN(item));
  aten.impl("record_stream", TORCH_FN(record_stream));
  for (const char* name : kViews) {
    aten.impl(name, torch::CppFunction::makeFromBoxedFunction<run_cpu_kernel>());
  }
}

void register_operators() {
  for (Operator& op : operators()) {
    for (const char* overload : op.overloads) {
      const auto handle = find_operator(op.name, overload);
      register_kernel(handle, kKey, std::make_unique<Kernel>(op, handle));
    }
  }
}

// PyTorch prefers a composite to a device's fallback. But going to the CPU's kernel whole makes one
// trip, under the name that the user knows, with the CPU's result.
bool hides_cpu_kernel(const c10::OperatorHandle& handle) {
  using enum c10::DispatchKey;
  const auto has = [&](c10::DispatchKey key) { return handle.hasKernelForDispatchKey(key); };
  return has(CPU) && !has(kKey) &&
         (has(CompositeImplicitAutograd) || has(CompositeExplicitAutograd) ||
          has(CompositeExplicitAutogradNonFunctional));
}

void register_fallbacks(torch::Library& aten) {
  const auto fallback = torch::CppFunction::makeFromBoxedFunction<fall_back>;
  new_library("_").fallback(fallback());
  for (const char* name : kNativeComposites) aten.impl(name, fallback());
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto handle = dispatcher.findSchema(name);
    if (handle && name.getNamespace() == "aten" && hides_cpu_kernel(*handle)) {
      aten.impl(c10::toString(name).c_str(), fallback());
    }
  }
}

void install() {
  c10::impl::registerDeviceGuard(kType, new Guard);
  c10::SetAllocator(kType, &device_memory());
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  torch::Library& aten = new_library("aten");
  register_tensors(aten);
  register_operators();
  register_fallbacks(aten);
  ConjugateInCopy::install([](c10::DispatchKey key) { return key == kKey; });
}

}  // namespace

extern "C" {

[[gnu::visibility("default")]] const char* strew_install() { return install_once<install>(); }

[[gnu::visibility("default")]] void strew_tallies(TallyVisitor visit) {
  visit_tallies(visit);
  Fallbacks::get().visit(visit);
}

/// Both return the earlier setting.
[[gnu::visibility("default")]] int strew_set_policy(int value) {
  return static_cast<int>(policy.exchange(static_cast<Policy>(value)));
}
[[gnu::visibility("default")]] int strew_set_printing(int on) {
  return std::exchange(is_printing, on != 0) ? 1 : 0;
}

}  // extern "C"

}  // namespace strew::bridge::vk
