// What `strew.torch.enable()` loads: strew's kernels in place of PyTorch's for the CPU and CUDA.
#include "aten/copy.h"
#include "strew/detail/host.h"

namespace strew::bridge {
namespace {

std::atomic<bool> enabled;

/// Stands in for one of PyTorch's kernels, and passes on to it whatever strew declines.
class Override final : public Kernel {
 public:
  // The library checks alignment itself, and on the CPU asks less of complex numbers.
  Override(const Row& row, c10::DispatchKey key)
      : Kernel(row, key, Unit::DropIn, {Reason::Unaligned}), original_(kernel_of(handle(), key)) {}

 private:
  Reason admit(c10::Device device) const override {
    if (!enabled.load(std::memory_order_relaxed)) return Reason::Disabled;
    if (device.is_cpu()) return Reason::None;
    static const detail::BackendStatus status = detail::status_of(DeviceKind::Cuda);
    if (status.available) return Reason::None;
    TORCH_WARN_ONCE("strew leaves the GPU to PyTorch. ", status.detail);
    return Reason::Unsupported;
  }

  void finish(const Call& /*call*/) override { count(Reason::None); }

  void refuse(const Refusal& refusal, c10::DispatchKeySet keys, Stack& stack) override {
    if (refusal.reason != Reason::Disabled) count(refusal.reason);
    original_.callBoxed(handle(), keys, &stack);
  }

  Original original_;
};

void install() {
  install_rows<Override>(c10::DispatchKey::CPU);
  if (cuda_stream_getter() != nullptr) install_rows<Override>(c10::DispatchKey::CUDA);
  conjugate_in_copy([](c10::DispatchKey key) {
    return enabled && (key == c10::DispatchKey::CPU || key == c10::DispatchKey::CUDA);
  });
}

}  // namespace

STREW_EXPORT const char* strew_install() { return install_once<install>(); }

STREW_EXPORT void strew_tallies(TallyVisitor visit) { visit_tallies(visit); }

STREW_EXPORT int strew_is_on() { return enabled ? 1 : 0; }

/// Returns the earlier setting.
STREW_EXPORT int strew_switch(int on) { return enabled.exchange(on != 0) ? 1 : 0; }

}  // namespace strew::bridge
