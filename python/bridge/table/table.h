// The table of operators. A row gives a schema's name, a handler and the devices that it serves.
//
// A handler takes a `Call`, then the schema's arguments but `out` in the C++ types of PyTorch's own
// kernels, and returns what the functional form does. Its tensors have passed the screen. The
// library checks the rest, so a handler rejects only what PyTorch alone forbids, and what it
// raises another type of error for.
#pragma once

#include <c10/util/FunctionRef.h>

#include <atomic>

#include "host/dispatcher.h"
#include "table/call.h"

namespace strew::bridge {

inline constexpr c10::DispatchKeySet kCpuAndCuda{c10::DispatchKey::CPU, c10::DispatchKey::CUDA};
inline constexpr c10::DispatchKeySet kVk{c10::DispatchKey::PrivateUse1};
inline constexpr c10::DispatchKeySet kEveryDevice = kCpuAndCuda | kVk;
inline constexpr c10::DispatchKeySet kGpus = kVk | c10::DispatchKeySet(c10::DispatchKey::CUDA);

/// For handlers that read every tensor but the first by `Call::read_here` or `read_uploaded`.
inline constexpr Reasons kUploads{Reason::HostInput};

/// How a schema differs from its handler: not at all, in that it writes and returns its first
/// argument, or in that it takes an `out` for each result.
enum class Form : uint8_t { Plain, InPlace, Out };

class Kernel;

struct Row {
  /// Such as "gather.out", which is in aten, or "strew::group".
  const char* name;
  c10::DispatchKeySet devices;
  /// What the screen lets through, because the handler deals with it.
  Reasons waived;
  void (*install)(Kernel& kernel);
};

/// Adds to the table as the unit loads, so that rows can stand beside their handlers.
struct Rows {
  Rows(std::initializer_list<Row> rows) noexcept;
};

std::vector<Row>& table();

/// Gives the dispatcher a `UnitKernel` for each row that serves the device.
template <typename UnitKernel>
void install_rows(c10::DispatchKey key) {
  for (const Row& row : table()) {
    if (row.devices.has(key)) row.install(*new UnitKernel(row, key));
  }
}

/// Throws unless the library can read the tensor's memory.
void check_usable(const Tensor& tensor);

/// How _bridge.py hears of each count. The reason is null for calls that were taken.
using TallyVisitor = void (*)(const char* op, const char* reason, int64_t count);
void visit_tallies(TallyVisitor visit);

struct Refusal {
  Reason reason = Reason::None;
  /// The drop-in, which has no use for it, may get none.
  std::string message = {};
};

/// One row on one device, apart from its types. Each unit derives its own, and never destroys it.
class Kernel {
 public:
  using Stack = torch::jit::Stack;

  /// `waived` adds to what the row waives.
  Kernel(const Row& row, c10::DispatchKey key, Unit unit, Reasons waived);
  virtual ~Kernel() = default;

  void install(c10::KernelFunction&& function, c10::impl::CppSignature signature, size_t arguments);
  /// For a handler that serves many signatures. It replaces the arguments with the results. The
  /// screen passes over the tensors of rank 0 on the host, which are numbers.
  void install(std::function<void(Call&, Stack&)> handler, const char* note = "strew");
  /// Screens what `find` finds, and calls `work`. A call that is refused, and that another kernel
  /// takes, is boxed by `box`; only then is a stack returned, with the results.
  Stack run(c10::DispatchKeySet keys, c10::function_ref<void(Arguments&)> find,
            c10::function_ref<void(Call&)> work, c10::function_ref<void(Stack&)> box);

  const c10::OperatorHandle& handle() const { return handle_; }
  /// As messages and reports have it. It lasts for good.
  const char* name() const { return op_.c_str(); }
  /// That of the innermost one whose handler this thread is in, or null.
  static const char* running() { return running_name; }

 protected:
  /// What rules out every call on the device.
  virtual Reason admit(c10::Device /*device*/) const { return Reason::None; }
  /// After a handler that succeeded.
  virtual void finish(const Call& /*call*/) {}
  /// Replaces a refused call's arguments with its results, or throws.
  virtual void refuse(const Refusal& refusal, c10::DispatchKeySet keys, Stack& stack) = 0;
  void count(Reason reason) {
    tally_[static_cast<size_t>(reason)].fetch_add(1, std::memory_order_relaxed);
  }

 private:
  friend void visit_tallies(TallyVisitor visit);

  c10::Device device_for(const Arguments& arguments) const;
  Refusal screen(const Arguments& arguments, c10::Device device) const;
  Refusal attempt(const Arguments& arguments, c10::function_ref<void(Call&)> work);

  static inline thread_local const char* running_name = nullptr;

  c10::OperatorHandle handle_;
  const char* schema_;
  std::string op_;
  c10::DispatchKey key_;
  c10::DeviceType type_;
  Unit unit_;
  Reasons waived_;
  std::array<std::atomic<int64_t>, kReasons> tally_{};
};

/// Compiled once for each type, rather than for each signature.
template <typename T>
[[gnu::noinline]] void box(Kernel::Stack& stack, const T& argument) {
  stack.push_back(c10::IValue(argument));
}

/// What the dispatcher calls. It is compiled for each signature, so `Kernel` does all that it can.
template <typename Handler, typename Result, typename Inputs, typename... Outs>
class TypedKernel;

template <typename Handler, typename Result, typename... Inputs, typename... Outs>
class TypedKernel<Handler, Result, void(Inputs...), Outs...> final : public c10::OperatorKernel {
 public:
  TypedKernel(Kernel& kernel, Handler handler) : kernel_(kernel), handler_(handler) {}

  static void install(Kernel& kernel, Handler handler) {
    kernel.install(c10::KernelFunction::makeFromUnboxedFunctor<false, TypedKernel>(
                       std::unique_ptr<OperatorKernel>(new TypedKernel(kernel, handler))),
                   c10::impl::CppSignature::make<Result(Inputs..., Outs...)>(),
                   sizeof...(Inputs) + sizeof...(Outs));
  }

  [[gnu::noinline]] Result operator()(c10::DispatchKeySet keys, Inputs... inputs, Outs... outs) {
    const auto run = [&](const auto& work) {
      const auto find = [&](Arguments& found) {
        size_t position = 0;
        (found.add(inputs, position++), ...), (found.add(outs, position++), ...);
      };
      return kernel_.run(keys, find, work, [&](Kernel::Stack& stack) {
        (box(stack, inputs), ...), (box(stack, outs), ...);
      });
    };
    if constexpr (std::is_object_v<Result> && sizeof...(Outs) == 0) {
      Result result{};
      Kernel::Stack stack = run([&](Call& call) { result = handler_(call, inputs...); });
      if (!stack.empty()) result = c10::impl::PopResult<Result>::call(stack);
      return result;
    } else {
      run([&](Call& call) { handler_(call, inputs...); });
      if constexpr (sizeof...(Outs) > 1) return {outs...};
      if constexpr (std::is_reference_v<Result>) return first(outs..., inputs...);
    }
  }

 private:
  static Tensor& first(Tensor& tensor, const auto&... /*others*/) { return tensor; }

  Kernel& kernel_;
  Handler handler_;
};

/// `Type` is the kernel for a form of a handler.
template <Form kForm, typename Handler>
struct KernelFor;
template <typename Result, typename... Inputs>
struct KernelFor<Form::Plain, Result (*)(Call&, Inputs...)> {
  using Type = TypedKernel<Result (*)(Call&, Inputs...), std::decay_t<Result>, void(Inputs...)>;
};
template <typename Result, typename... Others>
struct KernelFor<Form::InPlace, Result (*)(Call&, const Tensor&, Others...)> {
  using Type =
      TypedKernel<Result (*)(Call&, const Tensor&, Others...), Tensor&, void(Tensor&, Others...)>;
};
template <typename... Inputs>
struct KernelFor<Form::Out, const Tensor& (*)(Call&, Inputs...)> {
  using Type = TypedKernel<const Tensor& (*)(Call&, Inputs...), Tensor&, void(Inputs...), Tensor&>;
};
template <typename... Results, typename... Inputs>
struct KernelFor<Form::Out, std::tuple<Results...> (*)(Call&, Inputs...)> {
  using Type = TypedKernel<std::tuple<Results...> (*)(Call&, Inputs...), std::tuple<Results&...>,
                           void(Inputs...), Results&...>;
};

template <auto kHandler, Form kForm = Form::Plain>
constexpr Row row(const char* name, c10::DispatchKeySet devices, Reasons waived = {}) noexcept {
  return {name, devices, waived, [](Kernel& kernel) {
            KernelFor<kForm, decltype(kHandler)>::Type::install(kernel, kHandler);
          }};
}

}  // namespace strew::bridge
