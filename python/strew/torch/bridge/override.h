// A kernel that stands in for one of PyTorch's, and passes on to it whatever strew declines.
#pragma once

#include <atomic>

#include "bad_index.h"
#include "registry.h"
#include "table.h"

namespace strew::bridge {

inline std::atomic<bool> enabled;

class Override final : public c10::OperatorKernel {
 public:
  Override(Operator& op, const c10::OperatorHandle& handle, c10::DispatchKey key)
      : op_(op),
        original_(kernel_of(handle, key)),
        count_(handle.schema().arguments().size()),
        form_(form_of(handle.schema())),
        on_gpu_(key == c10::DispatchKey::CUDA) {}

  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet keys,
                  torch::jit::Stack* stack) const try {
    const auto arguments = torch::jit::last(*stack, count_);
    if (op_.handler != nullptr && enabled.load(std::memory_order_relaxed)) {
      at::Tensor result;
      Reason reason = screen(arguments);
      if (reason == Reason::None) reason = attempt(arguments, result);
      op_.count(reason);
      if (reason == Reason::None) {
        torch::jit::drop(*stack, count_);
        stack->emplace_back(std::move(result));
        return;
      }
    }
    const auto gpu = on_gpu_ && op_.downloads ? source_gpu(arguments) : std::nullopt;
    original_.callBoxed(handle, keys, stack);
    if (gpu) detail::raise_bad_index(current_stream(*gpu));
  } catch (const IndexError& error) {
    if (on_gpu_ || error.op() != "index_add") throw_in_torch(error);
    throw_in_torch(error, adds_by_slices(error.dim(), torch::jit::last(*stack, count_)));
  }

 private:
  /// PyTorch's index_add on the CPU raises IndexError then, and otherwise passes the call to
  /// scatter_add, which raises RuntimeError.
  static bool adds_by_slices(int dim, c10::ArrayRef<c10::IValue> arguments) {
    const int64_t rank = arguments[0].toTensor().dim();
    return rank < 2 || (dim != 0 && dim != rank - 1) ||
           arguments[2].toTensor().scalar_type() != at::kLong ||
           !arguments[4].toScalar().equal(1.0);
  }

  /// The device of the last tensor, if that is a GPU.
  static std::optional<c10::Device> source_gpu(c10::ArrayRef<c10::IValue> arguments) {
    const auto last =
        std::find_if(arguments.rbegin(), arguments.rend(), std::mem_fn(&c10::IValue::isTensor));
    const c10::Device device = last->toTensor().device();
    return device.is_cuda() ? std::optional(device) : std::nullopt;
  }

  static bool has_cuda_backend() {
    static const detail::BackendStatus status = detail::status_of(DeviceKind::Cuda);
    if (!status.available) {
      TORCH_WARN_ONCE("strew leaves the GPU to PyTorch. ", status.detail);
    }
    return status.available;
  }

  /// What rules a call out whatever its operator.
  Reason screen(c10::ArrayRef<c10::IValue> arguments) const {
    if (on_gpu_ && !has_cuda_backend()) return Reason::Unsupported;
    for (const c10::IValue& argument : arguments) {
      if (argument.isUnsigned() && !argument.isInt())
        return Reason::Value;  // An integer above INT64_MAX.
      if (!argument.isTensor()) continue;
      const at::Tensor& tensor = argument.toTensor();
      if (!tensor.defined()) continue;
      if (tensor.device() != arguments[0].toTensor().device() &&
          !(op_.takes_host_value && tensor.is_cpu())) {
        return Reason::Devices;
      }
      if (tensor.is_neg() || tensor._is_zerotensor()) return Reason::Lazy;
      if (!tensor.has_storage() || !tensor.unsafeGetTensorImpl()->storage_initialized()) {
        return Reason::Storage;
      }
      if (has_names(tensor)) return Reason::Names;
      if (!op_.any_dtype && (is_opaque(tensor) || tensor.scalar_type() == at::kComplexHalf)) {
        return Reason::DType;
      }
    }
    return Reason::None;
  }

  /// The errors caught here come before strew writes anything that PyTorch would read.
  Reason attempt(c10::ArrayRef<c10::IValue> arguments, at::Tensor& result) const try {
    Call call(op_.name, arguments, form_, arguments[0].toTensor().device());
    const Reason reason = op_.handler(call);
    result = call.take_result();
    return reason;
  } catch (const ShapeError&) {
    return Reason::Shape;
  } catch (const DTypeError&) {
    return Reason::DType;
  } catch (const ValueError&) {
    return Reason::Value;
  } catch (const OverlapError&) {
    return Reason::Overlap;
  } catch (const MemoryError&) {
    return Reason::Memory;
  } catch (const UnsupportedError&) {
    return Reason::Unsupported;
  }

  Operator& op_;
  Original original_;
  size_t count_;
  Form form_;
  bool on_gpu_;
};

}  // namespace strew::bridge
