// Runs one call on the CPU, on copies of its tensors.
//
// PyTorch's own `cpu_fallback` would lose the running statistics of a batch norm, write out every
// repeat of an expanded tensor, and take tensors from any mix of devices.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "transfer.h"

namespace strew::bridge::vk {

inline void check_same_device(std::string_view op, std::string_view argument, c10::Device found,
                              c10::Device device) {
  TORCH_CHECK(found == device, op, ": Expected all tensors to be on the same device, but ",
              argument, " is on ", found, " and others are on ", device);
}

/// `value` with `map` applied to the tensor that it is, or to each tensor that it lists.
template <typename Map>
c10::IValue map_tensors(const c10::IValue& value, const Map& map) {
  if (value.isTensor()) return value.toTensor().defined() ? map(value.toTensor()) : value;
  if (!value.isTensorList() && !value.isOptionalTensorList()) return value;
  c10::impl::GenericList list(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) list.push_back(map_tensors(item, map));
  return list;
}

class RoundTrip {
 public:
  /// Checks that the call can be made, and moves nothing.
  RoundTrip(const c10::OperatorHandle& handle, torch::jit::Stack& stack)
      : handle_(handle), schema_(handle.schema()), stack_(stack) {
    const auto is_view = [](const c10::Argument& result) {
      return result.alias_info() != nullptr && !result.alias_info()->isWrite();
    };
    TORCH_CHECK_NOT_IMPLEMENTED(std::ranges::none_of(schema_.returns(), is_view), schema_.name(),
                                " returns a view, so it cannot run on a CPU's copy of a vk tensor");
    TORCH_CHECK_NOT_IMPLEMENTED(handle.hasComputedKernelForDispatchKey(c10::DispatchKey::CPU),
                                schema_.name(), " has no kernel for vk, nor for the CPU");
    std::vector<std::pair<const c10::Argument*, c10::Device>> placed;
    for_each(schema_.arguments(), [&](c10::IValue& value, const c10::Argument& argument) {
      if (value.isDevice() && value.toDevice().type() == kType) {
        device_ = c10::Device(kType, existing(value.toDevice().index()));
      }
      map_tensors(value, [&](const at::Tensor& tensor) {
        if (!device_ && is_on_vk(tensor)) device_ = tensor.device();
        if (!may_stay(tensor, argument)) placed.emplace_back(&argument, tensor.device());
        return tensor;
      });
    });
    if (!device_) device_ = c10::Device(kType, current_index);
    for (const auto& [argument, found] : placed) {
      check_same_device(schema_.name(), argument->name(), found, *device_);
    }
  }

  void run() {
    const at::AutoDispatchBelowADInplaceOrView untracked;
    for_each(schema_.arguments(), [&](c10::IValue& value, const c10::Argument& argument) {
      if (value.isDevice() && value.toDevice().type() == kType) value = c10::Device(at::kCPU);
      value = map_tensors(value, [&](const at::Tensor& tensor) {
        at::Tensor mirror = is_on_vk(tensor) ? download(tensor) : tensor;
        if (is_written(argument)) written_.emplace_back(tensor, mirror);
        return mirror;
      });
    });
    handle_.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack_);
    for (const auto& [tensor, mirror] : written_) write_back(tensor, mirror);
    for_each(schema_.returns(), [&](c10::IValue& value, const c10::Argument& result) {
      value = map_tensors(value, [&](const at::Tensor& mirror) {
        for (const auto& [tensor, own] : written_) {
          if (result.alias_info() != nullptr && own.is_same(mirror)) return tensor;
        }
        return upload(mirror);
      });
    });
  }

 private:
  /// The batch norms update their statistics without saying so in their schemas.
  static bool is_written(const c10::Argument& argument) {
    return (argument.alias_info() != nullptr && argument.alias_info()->isWrite()) ||
           argument.name() == "running_mean" || argument.name() == "running_var";
  }

  /// What CUDA's kernels also take from the CPU: numbers, empty tensors, the lists that index a
  /// tensor, and the labels of a CTC loss.
  static bool may_stay(const at::Tensor& tensor, const c10::Argument& argument) {
    if (!tensor.is_cpu() || is_written(argument)) return false;
    const std::string& name = argument.name();
    return tensor.dim() == 0 || tensor.numel() == 0 ||
           (name == "indices" && argument.type()->kind() == c10::TypeKind::ListType) ||
           name == "targets" || name.ends_with("_lengths");
  }

  static void write_back(const at::Tensor& tensor, const at::Tensor& mirror) {
    if (tensor.sizes() != mirror.sizes()) {
      tensor.resize_(mirror.sizes());
      if (mirror.is_non_overlapping_and_dense())
        tensor.as_strided_(mirror.sizes(), mirror.strides());
    }
    transfer(without_repeats(tensor), without_repeats(mirror));
  }

  at::Tensor upload(const at::Tensor& mirror) const {
    TORCH_CHECK_NOT_IMPLEMENTED(
        mirror.layout() == at::kStrided && !mirror.is_quantized() && !mirror.is_nested(),
        schema_.name(), ": vk has no sparse, quantized or nested tensors");
    const at::Tensor distinct = without_repeats(mirror._is_zerotensor() ? mirror.clone() : mirror);
    at::Tensor tensor = at::empty_like(distinct, distinct.options().device(device_));
    transfer(tensor, distinct.resolve_neg());
    return tensor.sizes() == mirror.sizes() ? tensor : tensor.expand(mirror.sizes());
  }

  /// The values at the top of the stack, each with its declaration.
  template <typename Visit>
  void for_each(const std::vector<c10::Argument>& declared, const Visit& visit) {
    auto value = stack_.end() - std::ssize(declared);
    for (const c10::Argument& argument : declared) visit(*value++, argument);
  }

  const c10::OperatorHandle& handle_;
  const c10::FunctionSchema& schema_;
  torch::jit::Stack& stack_;
  std::optional<c10::Device> device_;
  std::vector<std::pair<at::Tensor, at::Tensor>> written_;
};

}  // namespace strew::bridge::vk
