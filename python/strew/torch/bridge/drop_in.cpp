// What `strew.torch.enable()` loads: strew's kernels in place of PyTorch's for the CPU and CUDA.
//
// It is compiled on the user's machine, as one unit so that PyTorch's headers are read once.
#include "conjugate.h"
#include "override.h"
#include "registry.h"

namespace strew::bridge {
namespace {

void replace_kernels(Operator& op, c10::DispatchKey key) {
  for (const char* overload : op.overloads) {
    const auto handle = find_operator(op.name, overload);
    register_kernel(handle, key, std::make_unique<Override>(op, handle, key));
  }
}

void install() {
  for (Operator& op : operators()) replace_kernels(op, c10::DispatchKey::CPU);
  if (cuda_stream_getter() != nullptr) {
    for (Operator& op : operators()) replace_kernels(op, c10::DispatchKey::CUDA);
    static auto& item = *new Operator{
        .name = "_local_scalar_dense", .overloads = {""}, .handler = nullptr, .downloads = true};
    replace_kernels(item, c10::DispatchKey::CUDA);
  }
  ConjugateInCopy::install([](c10::DispatchKey key) {
    return enabled && (key == c10::DispatchKey::CPU || key == c10::DispatchKey::CUDA);
  });
}

}  // namespace

extern "C" {

[[gnu::visibility("default")]] const char* strew_install() { return install_once<install>(); }

[[gnu::visibility("default")]] void strew_tallies(TallyVisitor visit) { visit_tallies(visit); }

/// Returns the earlier setting.
[[gnu::visibility("default")]] int strew_switch(int on) {
  return enabled.exchange(on != 0) ? 1 : 0;
}

}  // extern "C"

}  // namespace strew::bridge
