// What `import strew.torch.vulkan` loads: the device "vk", in PyTorch's slot PrivateUse1.
//
// It is compiled apart from the drop-in, whose users thus neither wait for it nor depend on the
// many more of PyTorch's interfaces that a device needs.
#include <ATen/native/Resize.h>

#include "aten/copy.h"
#include "math/fronts.h"
#include "vk/vk.h"

namespace strew::bridge::vk {
namespace {

class VkKernel final : public Kernel {
 public:
  VkKernel(const Row& row, c10::DispatchKey key)
      : Kernel(row, key, Unit::Vk, {Reason::ForeignDType, Reason::HugeInteger, Reason::Resize}) {}

 private:
  /// Only now, so that an error leaves a misshapen `out` as it was.
  void finish(const Call& call) override {
    call.for_each_misshapen([](const Tensor& out, const Tensor& result) {
      at::native::resize_output(out, result.sizes());
      if (!result.is_contiguous()) out.as_strided_(result.sizes(), result.strides());
      transfer(out, result);
    });
    if (!is_printing) count(Reason::None);
  }

  void refuse(const Refusal& refusal, c10::DispatchKeySet /*keys*/, Stack& stack) override {
    const Outcome outcome = meaning_of(refusal.reason).on_vk;
    if (outcome != Outcome::FallBack) raise_as(outcome, refusal.message);
    fall_back_for(c10::str(" here (", refusal.message, ")"), handle(), stack);
  }
};

void install() {
  register_device();
  register_storage();
  register_autocast();
  add_arithmetic();
  install_rows<VkKernel>(kKey);
  register_fallbacks();
  conjugate_in_copy([](c10::DispatchKey key) { return key == kKey; });
}

}  // namespace

STREW_EXPORT const char* strew_install() { return install_once<install>(); }

STREW_EXPORT void strew_tallies(TallyVisitor visit) {
  visit_tallies(visit);
  visit_fallbacks(visit);
}

}  // namespace strew::bridge::vk
