// One kernel takes every primitive through autograd. It works as those of PyTorch's own operators
// do, which `torch.func` needs, and so is no `torch::autograd::Function`.
#include <torch/csrc/autograd/VariableTypeUtils.h>

#include "graph/primitives.h"

namespace strew::bridge::graph {
namespace {

namespace autograd = torch::autograd;

class Backward final : public autograd::Node {
 public:
  Backward(const c10::FunctionSchema& schema, const Derivative& derivative, const Stack& arguments,
           const ForInputs<Tensor>& inputs)
      : Node(autograd::collect_next_edges(inputs[0], inputs[1])),
        schema_(schema),
        derivative_(derivative),
        saves_(derivative.saves({schema, arguments})),
        constants_(arguments) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const bool is_saved = i >= inputs.size() || saves_.inputs[i] || !is_numeric(inputs[i]);
      tensors_.emplace_back(is_saved ? Inputs::tensor_in(arguments[i]) : Tensor(), false);
      if (arguments[i].isTensor()) constants_[i] = {};
    }
  }

  void save_result(c10::ArrayRef<IValue> results) {
    if (saves_.result) result_ = {results[*saves_.result].toTensor(), *saves_.result == 0};
  }

  std::string name() const override { return schema_.name() + "Backward"; }

  void release_variables() override {
    const std::lock_guard lock(mutex_);
    for (autograd::SavedVariable& tensor : tensors_) tensor.reset_data();
    result_.reset_data();
  }

 private:
  static bool is_numeric(const Tensor& input) {
    return input.defined() && (input.is_floating_point() || input.is_complex());
  }

  autograd::variable_list apply(autograd::variable_list&& grads) override {
    const std::lock_guard lock(mutex_);
    if (!grads[0].defined()) return autograd::variable_list(2);
    Stack arguments = constants_;
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (const Tensor saved = tensors_[i].unpack(); saved.defined()) arguments[i] = saved;
    }
    const ForInputs<bool> needed{task_should_compute_output(0), task_should_compute_output(1)};
    const auto [first, second] =
        derivative_.gradients({schema_, arguments}, result_.unpack(getptr()), grads[0], needed);
    return {needed[0] ? first : Tensor(), needed[1] ? second : Tensor()};
  }

  const c10::FunctionSchema& schema_;
  const Derivative& derivative_;
  Derivative::Saves saves_;
  Stack constants_;
  std::vector<autograd::SavedVariable> tensors_;
  autograd::SavedVariable result_;
};

/// PyTorch holds its nodes by one kind of pointer or another, depending on its release.
template <typename Held = std::decay_t<decltype(Tensor().grad_fn())>>
auto make_backward(const auto&... arguments) {
  if constexpr (std::is_same_v<Held, std::shared_ptr<autograd::Node>>) {
    // It frees a long chain of nodes without recursion. Only such releases declare it.
    return std::shared_ptr<Backward>(new Backward(arguments...),
                                     [](auto* node) { deleteNode(node); });
  } else {
    return c10::make_intrusive<Backward>(arguments...);
  }
}

void set_tangent(const c10::FunctionSchema& schema, const Derivative& derivative, Stack arguments,
                 const ForInputs<Tensor>& inputs, c10::ArrayRef<IValue> results) {
  TORCH_CHECK_NOT_IMPLEMENTED(!results.empty(), schema.name(), " has no forward-mode AD");
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (autograd::isFwGradDefined(inputs[i])) arguments[i] = inputs[i]._fw_primal(0);
  }
  const Inputs in(schema, arguments);
  const std::optional<size_t> saved = derivative.saves(in).result;
  Tensor total;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!autograd::isFwGradDefined(inputs[i])) continue;
    const Tensor term = derivative.tangent(in, saved ? results[*saved].toTensor() : Tensor(), i,
                                           inputs[i]._fw_grad(0));
    total = total.defined() ? total + term : term;
  }
  results[0].toTensor()._set_fw_grad(total, 0, /*is_inplace_op=*/false);
}

void differentiate(const c10::OperatorHandle& handle, const Derivative* derivative,
                   c10::DispatchKeySet keys, Stack* stack) {
  const auto run = [&] {
    const at::AutoDispatchBelowADInplaceOrView below;
    handle.redispatchBoxed(keys & c10::after_ADInplaceOrView_keyset, stack);
  };
  const c10::FunctionSchema& schema = handle.schema();
  const auto given = torch::jit::last(*stack, schema.arguments().size());
  const ForInputs<Tensor> inputs{Inputs::tensor_in(given[0]), Inputs::tensor_in(given[1])};
  const bool needs_grad = autograd::compute_requires_grad(inputs[0], inputs[1]);
  const bool has_tangent =
      autograd::isFwGradDefined(inputs[0]) || autograd::isFwGradDefined(inputs[1]);
  if (derivative == nullptr || !(needs_grad || has_tangent)) return run();

  const Stack arguments = given.vec();
  const bool is_in_place = schema.returns().empty();
  if (is_in_place) autograd::check_inplace(inputs[0], needs_grad);
  decltype(make_backward(schema, *derivative, arguments, inputs)) node;
  if (needs_grad) node = make_backward(schema, *derivative, arguments, inputs);
  run();
  const auto results = torch::jit::last(*stack, schema.returns().size());
  if (needs_grad && is_in_place) autograd::rebase_history(inputs[0], node);
  if (needs_grad && !is_in_place) autograd::set_history(results[0].toTensor(), node);
  if (has_tangent) set_tangent(schema, *derivative, arguments, inputs, results);
  if (needs_grad) node->save_result(results);
}

}  // namespace

void register_derivative(const c10::OperatorHandle& handle, const Derivative* derivative) {
  register_boxed(handle, c10::DispatchKey::Autograd,
                 [derivative](const c10::OperatorHandle& op, auto keys, Stack* stack) {
                   differentiate(op, derivative, keys, stack);
                 });
}

}  // namespace strew::bridge::graph
