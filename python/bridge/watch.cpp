// The ways by which a value leaves a CUDA GPU. None may get past a bad index of strew's.
//
// Each unit that runs kernels on CUDA has this, and _bridge.py has the first of them install it.
#include "host/dispatcher.h"
#include "host/host.h"
#include "strew/detail/host.h"
#include "table/errors.h"

namespace strew::bridge {
namespace {

/// For a kernel that waits for the GPU and hands the host something from it.
void watch_wait(const BoxedCall& call) try {
  const auto arguments = call.arguments();
  const auto found = std::ranges::find_if(arguments, [](const c10::IValue& argument) {
    return argument.isTensor() && argument.toTensor().is_cuda();
  });
  if (found == arguments.end()) return call.run_original();
  const c10::Device gpu = found->toTensor().device();
  call.run_original();
  detail::raise_bad_index(current_stream(gpu));
} catch (const IndexError& error) {
  raise_in_torch(error);
}

/// For `copy_(self, src, non_blocking)`, which may be told not to wait.
void watch_copy(const BoxedCall& call) try {
  const auto arguments = call.arguments();
  if (!arguments[0].toTensor().is_cpu() || !arguments[1].toTensor().is_cuda()) {
    current_caller();  // A thread that has only uploaded may yet be handed another's result.
    return call.run_original();
  }
  const Stream stream = current_stream(arguments[1].toTensor().device());
  const bool waits = !arguments[2].toBool();
  if (!waits) detail::assert_no_bad_index(stream);
  call.run_original();
  if (waits) detail::raise_bad_index(stream);
} catch (const IndexError& error) {
  raise_in_torch(error);
}

/// Whether the operator's result is a number or has a size that the data decide. So has any sparse
/// result, though no tag says so.
bool tells_the_host(const c10::OperatorHandle& handle, c10::DispatchKey key) {
  if (!handle.hasKernelForDispatchKey(key)) return false;
  if (key != c10::DispatchKey::CUDA) return true;
  // It is tagged for masks, which it gives to `nonzero`, and most of its calls have none.
  if (handle.operator_name().name == "aten::index") return false;
  return handle.hasTag(at::Tag::data_dependent_output) ||
         handle.hasTag(at::Tag::dynamic_output_shape);
}

void watch_ways_to_host() {
  using enum c10::DispatchKey;
  if (cuda_stream_getter() == nullptr) return;
  for (const auto key : {CUDA, QuantizedCUDA}) wrap_kernel(find_operator("copy_"), key, watch_copy);
  for_each_operator([](const c10::OperatorHandle& handle) {
    for (const auto key : {CUDA, SparseCUDA, SparseCsrCUDA}) {
      if (tells_the_host(handle, key)) wrap_kernel(handle, key, watch_wait);
    }
  });
}

}  // namespace

STREW_EXPORT const char* strew_watch() { return install_once<watch_ways_to_host>(); }

}  // namespace strew::bridge
