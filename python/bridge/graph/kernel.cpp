// What the first use of `torch.ops.strew` loads.
#include <ATen/native/CPUFallback.h>
#include <torch/csrc/jit/frontend/function_schema_parser.h>

#include "graph/primitives.h"
#include "table/table.h"

namespace strew::bridge {
namespace graph {
namespace {

class GraphKernel final : public Kernel {
 public:
  GraphKernel(const Row& row, c10::DispatchKey key)
      : Kernel(row, key, Unit::Graph,
               {Reason::ForeignDType, Reason::HugeInteger, Reason::Unaligned}) {}

 private:
  // ROCm's GPUs pose as CUDA's, and other libraries name their devices as "vk" does.
  Reason admit(c10::Device device) const override {
    const bool is_ours = device.is_cuda()
                             ? cuda_stream_getter() != nullptr
                             : device.is_cpu() || c10::get_privateuse1_backend() == "vk";
    return is_ours ? Reason::None : Reason::Disabled;
  }

  void refuse(const Refusal& refusal, c10::DispatchKeySet /*keys*/, Stack& stack) override {
    if (refusal.reason == Reason::Disabled) return at::native::cpu_fallback(handle(), &stack);
    raise_as(meaning_of(refusal.reason).in_graph, refusal.message);
  }
};

void run_on_cpu(const c10::OperatorHandle& handle, Stack* stack) {
  at::native::cpu_fallback(handle, stack);
}

std::unordered_map<std::string_view, c10::OperatorHandle>& primitive_handles() {
  static auto& handles = *new std::unordered_map<std::string_view, c10::OperatorHandle>;
  return handles;
}

void install() {
  using enum c10::DispatchKey;
  for (const Primitive& primitive : primitives()) {
    const c10::OperatorHandle handle = define(primitive.schema);
    primitive_handles().emplace(std::string_view(handle.operator_name().name).substr(7), handle);
    register_body(handle, Meta, primitive.shapes);
    register_derivative(handle, primitive.derivative);
    register_kernel(handle, CompositeExplicitAutograd,
                    c10::KernelFunction::makeFromBoxedFunction<run_on_cpu>());
  }
  for (const auto key : {CPU, CUDA, PrivateUse1}) install_rows<GraphKernel>(key);
  for (const Function& function : functions()) {
    const c10::OperatorHandle handle = define(function.schema);
    // The last two would otherwise resolve a lazy `out` into a copy.
    for (const auto key :
         {CompositeImplicitAutograd, FuncTorchBatchedDecomposition, Conjugate, Negative}) {
      register_body(handle, key, function.body);
    }
  }
}

}  // namespace

c10::OperatorHandle define(const std::string& schema) {
  static auto& definitions = *new std::vector<c10::RegistrationHandleRAII>;
  c10::FunctionSchema parsed = torch::jit::parseSchema("strew::" + schema);
  parsed.setAliasAnalysis(c10::AliasAnalysisKind::FROM_SCHEMA);
  const std::string name = parsed.name();
  definitions.push_back(c10::Dispatcher::singleton().registerDef(std::move(parsed), "strew",
                                                                 {at::Tag::pt2_compliant_tag}));
  return find_operator(name);
}

void register_body(const c10::OperatorHandle& handle, c10::DispatchKey key, Body body) {
  register_boxed(handle, key, [body](const c10::OperatorHandle& op, auto /*keys*/, Stack* stack) {
    const size_t count = op.schema().arguments().size();
    const Stack results = body({op.schema(), torch::jit::last(*stack, count)});
    torch::jit::drop(*stack, count);
    stack->insert(stack->end(), results.begin(), results.end());
  });
}

Functions::Functions(std::initializer_list<Function> added) noexcept {
  functions().insert(functions().end(), added);
}

std::vector<Function>& functions() {
  static std::vector<Function> all;
  return all;
}

Stack call(std::string_view name, Stack arguments) {
  for (IValue& argument : arguments) {
    if (argument.isTensor() && !argument.toTensor().defined()) argument = {};
  }
  primitive_handles().at(name).callBoxed(arguments);
  return arguments;
}

}  // namespace graph

STREW_EXPORT const char* strew_install() { return install_once<graph::install>(); }

}  // namespace strew::bridge
