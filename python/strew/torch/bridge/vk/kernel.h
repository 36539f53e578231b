// One of strew's operators on "vk". There is no other kernel to word an error, so the library's
// message goes out under the type that PyTorch would raise.
#pragma once

#include <ATen/native/Resize.h>

#include "copies.h"
#include "fallback.h"

namespace strew::bridge::vk {

class Kernel final : public c10::OperatorKernel {
 public:
  Kernel(Operator& op, const c10::OperatorHandle& handle)
      : op_(op),
        handler_(op.handler == run_copy   ? run_any_copy
                 : op.handler == run_fill ? run_any_fill
                                          : op.handler),
        declared_(handle.schema().arguments()),
        form_(form_of(handle.schema())) {}

  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet /*keys*/,
                  torch::jit::Stack* stack) const {
    const Arguments arguments = torch::jit::last(*stack, declared_.size());
    std::string cause;
    at::Tensor result = translating([&] { return attempt(arguments, cause); });
    if (!result.defined()) return fall_back_for(cause, handle, stack);
    if (!is_printing) op_.count(Reason::None);
    torch::jit::drop(*stack, declared_.size());
    stack->emplace_back(std::move(result));
  }

 private:
  using Arguments = c10::ArrayRef<c10::IValue>;

  /// Returns no tensor, and the cause, for a call that may be valid but is beyond the library.
  at::Tensor attempt(Arguments arguments, std::string& cause) const try {
    const c10::Device device = check_tensors(arguments);
    Call call(op_.name, arguments, form_, device);
    const Reason reason = handler_(call);
    if (reason == Reason::None) return call.take_result();
    if (reason == Reason::Resize) return compute_and_resize(arguments, device);
    cause =
        c10::str(" from ", arguments[1].toTensor().scalar_type(), " to ",
                 arguments[0].toTensor().scalar_type(), reason == Reason::Lazy ? " negated" : "");
    return {};
  } catch (const UnsupportedError& error) {
    cause = c10::str(" here (", error.what(), ")");
    return {};
  } catch (const ShapeError& error) {
    TORCH_CHECK_INDEX(!misses_a_dimension(arguments), error.what());
    throw;
  } catch (const DTypeError& error) {
    if (!dtypes_agree(arguments)) throw;
    const at::Tensor& self = arguments[0].toTensor();
    TORCH_CHECK_NOT_IMPLEMENTED(is_opaque(self), error.what());
    cause = c10::str(" for ", self.scalar_type());
    return {};
  }

  bool crosses_devices() const { return handler_ == run_any_copy || handler_ == run_any_fill; }

  /// Returns the device that the call runs on.
  c10::Device check_tensors(Arguments arguments) const {
    const auto is_here = [](const c10::IValue& value) {
      return value.isTensor() && is_on_vk(value.toTensor());
    };
    const c10::Device device = std::ranges::find_if(arguments, is_here)->toTensor().device();
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (!arguments[i].isTensor() || !arguments[i].toTensor().defined()) continue;
      const at::Tensor& tensor = arguments[i].toTensor();
      check_usable(tensor);
      if (!crosses_devices()) {
        check_same_device(op_.name, declared_[i].name(), tensor.device(), device);
      }
    }
    return device;
  }

  /// In this order, so that an error leaves `out` as it was.
  at::Tensor compute_and_resize(Arguments arguments, c10::Device device) const {
    const Arguments inputs = arguments.slice(0, arguments.size() - 1);
    const at::Tensor& out = arguments.back().toTensor();
    Call call(op_.name, inputs, Form::Functional, device);
    const auto shares_storage = [&](const c10::IValue& input) {
      return input.isTensor() && input.toTensor().is_alias_of(out);
    };
    if (std::ranges::any_of(inputs, shares_storage) ||
        at::has_internal_overlap(out) == at::MemOverlap::Yes) {
      call.reject<OverlapError>(
          "out is ", out.sizes(),
          " and must be resized, but it shares memory with an input or itself");
    }
    handler_(call);
    at::native::resize_output(out, call.result().sizes());
    transfer(out, call.result());
    return out;
  }

  /// Whether `dim` is out of range, or a list of slices is no list.
  bool misses_a_dimension(Arguments arguments) const {
    const int64_t rank = std::max<int64_t>(arguments[0].toTensor().dim(), 1);
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (declared_[i].name() != "dim") continue;
      const int64_t dim = arguments[i].toInt();
      if (dim < -rank || dim >= rank) return true;
    }
    return std::string_view(op_.name).starts_with("index_") && arguments[2].toTensor().dim() > 1;
  }

  /// If so, the error is of a dtype that the operator lacks, and not of two that do not fit.
  bool dtypes_agree(Arguments arguments) const {
    const at::ScalarType dtype = arguments[0].toTensor().scalar_type();
    for (size_t i = 1; i < arguments.size(); ++i) {
      const std::string& name = declared_[i].name();
      if (name == "half_to_float" && arguments[i].toBool() && dtype != at::kHalf) return false;
      if (!arguments[i].isTensor() || name == "weights") continue;
      const at::ScalarType own = arguments[i].toTensor().scalar_type();
      if (name == "index" ? own != at::kInt && own != at::kLong : own != dtype) return false;
    }
    return true;
  }

  Operator& op_;
  Reason (*handler_)(Call&);
  const std::vector<c10::Argument>& declared_;
  Form form_;
};

}  // namespace strew::bridge::vk
