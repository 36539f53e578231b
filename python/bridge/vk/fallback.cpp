// Runs a call that "vk" lacks on the CPU, on copies of its tensors, and keeps a record of those.
#include <ATen/ops/empty_like.h>

#include <map>
#include <mutex>

#include "vk/vk.h"

namespace strew::bridge::vk {
namespace {

/// PyTorch's own `cpu_fallback` would lose the running statistics of a batch norm, write out every
/// repeat of an expanded tensor, and take tensors from any mix of devices.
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
      map_tensors(value, [&](const Tensor& tensor) {
        if (!device_ && is_on_vk(tensor)) device_ = tensor.device();
        if (!may_stay(tensor, argument)) placed.emplace_back(&argument, tensor.device());
        return tensor;
      });
    });
    if (!device_) device_ = c10::Device(kType, current_index);
    for (const auto& [argument, found] : placed) {
      TORCH_CHECK(found == device_,
                  on_another_device(schema_.name(), argument->name(), found, *device_));
    }
  }

  void run() {
    const at::AutoDispatchBelowADInplaceOrView untracked;
    for_each(schema_.arguments(), [&](c10::IValue& value, const c10::Argument& argument) {
      if (value.isDevice() && value.toDevice().type() == kType) value = c10::Device(at::kCPU);
      if (argument.name() == "generator")
        value = host_generator(value.toOptional<at::Generator>(), *device_);
      value = map_tensors(value, [&](const Tensor& tensor) {
        Tensor mirror = mirror_of(tensor);
        if (is_written(argument)) written_.emplace_back(tensor, mirror);
        return mirror;
      });
    });
    handle_.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack_);
    for (const auto& [tensor, mirror] : written_) write_back(tensor, mirror);
    for_each(schema_.returns(), [&](c10::IValue& value, const c10::Argument& result) {
      value = map_tensors(value, [&](const Tensor& mirror) {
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
  static bool may_stay(const Tensor& tensor, const c10::Argument& argument) {
    if (!tensor.is_cpu() || is_written(argument)) return false;
    const std::string& name = argument.name();
    return tensor.dim() == 0 || tensor.numel() == 0 ||
           (name == "indices" && argument.type()->kind() == c10::TypeKind::ListType) ||
           name == "targets" || name.ends_with("_lengths");
  }

  /// Linear algebra, such as `det`, saves one thing for a contiguous input and another for the
  /// rest. The backward pass then asks the tensor on the device which it is, so the copy must
  /// agree.
  Tensor mirror_of(const Tensor& tensor) const {
    if (!is_on_vk(tensor)) return tensor;
    Tensor mirror = download(tensor);
    const bool disagrees = mirror.is_contiguous() && !tensor.is_contiguous();
    if (disagrees && schema_.name().find("linalg") != std::string::npos) return with_a_gap(mirror);
    return mirror;
  }

  static Tensor with_a_gap(const Tensor& dense) {
    at::DimVector strides(dense.strides());
    const at::IntArrayRef sizes = dense.sizes();
    ++strides[std::ranges::find_if(sizes, [](int64_t size) { return size > 1; }) - sizes.begin()];
    const Tensor spread = dense.new_empty_strided(dense.sizes(), strides);
    take_lazy_flags(spread, dense);
    return spread.copy_(dense);
  }

  static void write_back(const Tensor& tensor, const Tensor& mirror) {
    if (tensor.sizes() != mirror.sizes()) {
      tensor.resize_(mirror.sizes());
      if (mirror.is_non_overlapping_and_dense())
        tensor.as_strided_(mirror.sizes(), mirror.strides());
    }
    transfer(without_repeats(tensor), without_repeats(mirror));
  }

  Tensor upload(const Tensor& mirror) const {
    TORCH_CHECK_NOT_IMPLEMENTED(
        mirror.layout() == at::kStrided && !mirror.is_quantized() && !mirror.is_nested(),
        schema_.name(), ": vk has no sparse, quantized or nested tensors");
    const Tensor distinct = without_repeats(mirror._is_zerotensor() ? mirror.clone() : mirror);
    Tensor tensor = at::empty_like(distinct, distinct.options().device(device_));
    transfer(tensor, distinct.resolve_conj().resolve_neg());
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
  std::vector<std::pair<Tensor, Tensor>> written_;
};

/// In the order of `_POLICIES` in vulkan/_fallback.py.
enum class Policy : uint8_t { Warn, Allow, Error };

std::atomic<Policy> policy = Policy::Warn;

struct Record {
  int64_t count = 0;
  bool has_warned = false;
};

std::mutex records_mutex;
std::map<std::string, Record>& records() {
  static auto& by_name = *new std::map<std::string, Record>;  // PyTorch may compute at the exit.
  return by_name;
}

/// Applies the policy to one call, and counts it if it may go on.
void admit(const std::string& name, const std::string& cause) {
  const Policy now = policy;
  TORCH_CHECK_NOT_IMPLEMENTED(now != Policy::Error, "strew: ", name, " does not run on vk", cause,
                              ", and the fallback to the CPU is set to 'error'");
  std::unique_lock lock(records_mutex);
  Record& record = records()[name];
  ++record.count;
  if (now == Policy::Allow || std::exchange(record.has_warned, true)) return;
  lock.unlock();
  TORCH_WARN("strew: ", name, " does not run on vk", cause,
             ". Each call copies its tensors to the CPU and back, which is slow.");
}

void fall_back(const c10::OperatorHandle& handle, torch::jit::Stack* stack) {
  fall_back_for("", handle, *stack);
}

}  // namespace

void fall_back_for(const std::string& cause, const c10::OperatorHandle& handle,
                   torch::jit::Stack& stack) {
  RoundTrip trip(handle, stack);
  if (!is_printing) admit(short_name_of(handle), cause);
  trip.run();
}

void visit_fallbacks(TallyVisitor visit) {
  std::unique_lock lock(records_mutex);
  const auto copy = records();
  lock.unlock();  // The visitor takes Python's lock.
  for (const auto& [name, record] : copy) visit(name.c_str(), "fallback", record.count);
}

void register_fallbacks() {
  new_library("_").fallback(torch::CppFunction::makeFromBoxedFunction<fall_back>());
}

/// Both return the earlier setting.
STREW_EXPORT int strew_set_policy(int value) {
  return static_cast<int>(policy.exchange(static_cast<Policy>(value)));
}
STREW_EXPORT int strew_set_printing(int on) { return std::exchange(is_printing, on != 0) ? 1 : 0; }

}  // namespace strew::bridge::vk
