// The fused optimisers, many tensors in a launch.
#include "host/inputs.h"
#include "math/run_lists.h"

namespace strew::bridge::vk {
namespace {

void run_step(Call& call, math::Optimiser optimiser, const Inputs& given) {
  const Values parameters = given["self"].toListRef();
  if (parameters.empty()) return;
  RunLists lists(parameters);
  // The address of a float32 on the device.
  const auto address_of = [&](const c10::IValue& value) -> const void* {
    if (!value.isTensor() || !value.toTensor().defined()) return nullptr;
    lists.add_element(value.toTensor());
    lists.require(value.toTensor().scalar_type() == at::kFloat);
    return value.toTensor().const_data_ptr();
  };
  const auto updated = [&](std::string_view name) {
    const Values list = given[name].toListRef();
    return list.empty() ? std::span<const math::Run>() : lists.add(list, true);
  };
  const c10::IValue& rate = given["lr"];
  const bool is_rate_here = rate.isTensor() && is_on_vk(rate.toTensor());
  const bool is_sgd = optimiser == math::Optimiser::Sgd;
  math::Step step{.optimiser = optimiser,
                  .type = dtype_of(lists.model()),
                  .parameters = updated("self"),
                  .gradients = lists.add(given["grads"].toListRef(), !given["grad_scale"].isNone()),
                  .means = updated(is_sgd ? "momentum_buffer_list" : "exp_avgs"),
                  .rate = rate.isDouble() ? rate.toDouble()
                                          : (is_rate_here ? 0 : rate.toTensor().item().toDouble()),
                  .weight_decay = given["weight_decay"].toDouble(),
                  .beta1 = given[is_sgd ? "momentum" : "beta1"].toDouble(),
                  .beta2 = given[is_sgd ? "dampening" : "beta2"].toDouble(),
                  .maximises = given.flag("maximize"),
                  .device_rate = is_rate_here ? address_of(rate) : nullptr,
                  .gradient_scale = address_of(given["grad_scale"]),
                  .found_infinity = address_of(given["found_inf"])};
  std::vector<math::Run> counts;
  if (is_sgd) {
    step.is_nesterov = given.flag("nesterov");
    step.is_first = given.flag("is_first_step");
    lists.require(step.means.empty() == (step.beta1 == 0));
  } else {
    step.epsilon = given["eps"].toDouble();
    step.squares = updated("exp_avg_sqs");
    if (given.flag("amsgrad"))
      step.largest_squares = lists.add(given["max_exp_avg_sqs"].toListRef(), true);
    for (const c10::IValue& count : given["state_steps"].toListRef())
      counts.push_back({address_of(count), 1});
    step.steps = counts;
    lists.require(!step.means.empty() && !step.squares.empty() &&
                  counts.size() == parameters.size());
  }
  // As on CUDA. The CPU's kernels would take their memory for dense, and update the wrong elements.
  TORCH_CHECK(lists.fit(),
              "a fused optimiser takes distinct dense tensors, which must have same dtype, device, "
              "and layout");
  math::optimise(step, call.stream());
}

template <math::Optimiser kOptimiser>
void install_step(Kernel& kernel) {
  kernel.install([&schema = kernel.handle().schema()](Call& call, Kernel::Stack& stack) {
    const size_t count = schema.arguments().size();
    run_step(call, kOptimiser, {schema, torch::jit::last(stack, count)});
    torch::jit::drop(stack, count);
  });
}

const Rows optimiser_rows{
    {"_fused_sgd_", kVk, {}, install_step<math::Optimiser::Sgd>},
    {"_fused_sgd_.tensor_lr", kVk, {}, install_step<math::Optimiser::Sgd>},
    {"_fused_adam_", kVk, {}, install_step<math::Optimiser::Adam>},
    {"_fused_adam_.tensor_lr", kVk, {}, install_step<math::Optimiser::Adam>},
    {"_fused_adamw_", kVk, {}, install_step<math::Optimiser::AdamW>},
    {"_fused_adamw_.tensor_lr", kVk, {}, install_step<math::Optimiser::AdamW>},
};

}  // namespace
}  // namespace strew::bridge::vk
