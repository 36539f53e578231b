// What the first call of an operator under `torch.ops.strew` loads: their kernels, for any device.
#include "table/table.h"

namespace strew::bridge {
namespace {

/// It takes the place of the kernel that loaded it.
class GraphKernel final : public Kernel {
 public:
  GraphKernel(const Row& row, c10::DispatchKey key)
      : Kernel(row, key, Unit::Graph,
               {Reason::ForeignDType, Reason::HugeInteger, Reason::Unaligned}) {}

 private:
  Reason admit(c10::Device device) const override {
    const bool is_ours = device.is_cuda()
                             ? cuda_stream_getter() != nullptr
                             : device.is_cpu() || c10::get_privateuse1_backend() == "vk";
    TORCH_CHECK_VALUE(is_ours, "strew runs on the CPU, on CUDA and on \"vk\", but a tensor is on ",
                      device);
    return Reason::None;
  }

  void refuse(const Refusal& refusal, c10::DispatchKeySet /*keys*/, Stack& /*stack*/) override {
    raise_as(meaning_of(refusal.reason).in_graph, refusal.message);
  }
};

void install() {
  using enum c10::DispatchKey;
  for (const auto key : {CPU, CUDA, PrivateUse1}) install_rows<GraphKernel>(key);
}

}  // namespace

STREW_EXPORT const char* strew_install() { return install_once<install>(); }

}  // namespace strew::bridge
