// The `_foreach_` operators and the fused optimisers, many tensors in a launch.
#include <ATen/OpMathType.h>

#include <map>

#include "math/terms.h"

namespace strew::bridge::vk {
namespace {

using Values = c10::ArrayRef<c10::IValue>;

/// Lists of tensors as runs, provided that one launch may take them all.
class RunLists {
 public:
  explicit RunLists(Values first) : first_(first), fits_(!first.empty()) {
    if (fits_) fits_ = is_on_vk(model()) && model().is_floating_point() && !is_opaque(model());
  }

  const Tensor& model() const { return first_[0].toTensor(); }

  std::span<const math::Run> add(Values list, bool is_written) {
    std::vector<math::Run>& runs = lists_.at(count_++);
    fits_ &= list.size() == first_.size();
    runs.reserve(list.size());
    std::vector<Range>& ranges = is_written ? written_ : read_;
    ranges.reserve(ranges.size() + list.size());
    for (size_t i = 0; fits_ && i < list.size(); ++i) {
      const Tensor& tensor = list[i].toTensor();
      const Tensor& fellow = first_[i].toTensor();
      fits_ = is_plain(tensor) && tensor.dtype() == model().dtype() &&
              tensor.is_non_overlapping_and_dense() &&
              (&tensor == &fellow || have_one_layout(tensor, fellow));
      if (!fits_) break;
      runs.push_back(
          {is_written ? tensor.mutable_data_ptr() : tensor.const_data_ptr(), tensor.numel()});
      ranges.push_back(range_of(runs.back().data, tensor, i));
      fits_ = ranges.back().begin % tensor.itemsize() == 0;
    }
    return runs;
  }

  /// One element on the device, which every run reads.
  void add_element(const Tensor& tensor) {
    fits_ = fits_ && is_plain(tensor) && is_aligned(tensor) && tensor.numel() == 1;
    if (fits_) read_.push_back(range_of(tensor.const_data_ptr(), tensor, first_.size()));
  }

  void require(bool condition) { fits_ &= condition; }

  /// Runs are taken in any order, so what one writes may be read only by itself, in place.
  bool fit() {
    if (!fits_) return false;
    std::erase_if(written_, [](const Range& range) { return range.begin == range.end; });
    std::ranges::sort(written_, {}, &Range::begin);
    const auto overlap = [](const Range& a, const Range& b) { return b.begin < a.end; };
    return std::ranges::adjacent_find(written_, overlap) == written_.end() &&
           std::ranges::all_of(read_, [&](const Range& read) {
             const auto next = std::ranges::upper_bound(written_, read.begin, {}, &Range::end);
             return next == written_.end() || next->begin >= read.end || *next == read;
           });
  }

 private:
  struct Range {
    uintptr_t begin;
    uintptr_t end;
    size_t run;

    bool operator==(const Range&) const = default;
  };

  static Range range_of(const void* data, const Tensor& dense, size_t run) {
    const auto begin = reinterpret_cast<uintptr_t>(data);
    return {begin, begin + dense.nbytes(), run};
  }

  bool is_plain(const Tensor& tensor) const {
    return tensor.device() == model().device() && !tensor.is_neg() && !tensor._is_zerotensor();
  }

  Values first_;
  bool fits_;
  size_t count_ = 0;
  std::array<std::vector<math::Run>, math::kMostTerms> lists_;
  std::vector<Range> written_;
  std::vector<Range> read_;
};

/// The terms of its map are its arguments, from `first` on.
struct ListOperator {
  Op op;
  /// The sign of `alpha`, which is 1 where a schema has none.
  int alpha = 0;
  size_t first = 0;
};

const std::map<std::string_view, ListOperator>& list_operators() {
  using enum Op;
  static const auto& all =
      *new std::map<std::string_view, ListOperator>{{"add", {Add, 1}},
                                                    {"sub", {Add, -1}},
                                                    {"mul", {Multiply}},
                                                    {"div", {Divide}},
                                                    {"pow", {Power}},
                                                    {"addcmul", {AddProduct}},
                                                    {"addcdiv", {AddQuotient}},
                                                    {"lerp", {Lerp}},
                                                    {"maximum", {Maximum}},
                                                    {"minimum", {Minimum}},
                                                    {"clamp_min", {Maximum}},
                                                    {"clamp_max", {Minimum}},
                                                    {"abs", {Abs}},
                                                    {"neg", {Negate}},
                                                    {"sign", {Signum}},
                                                    {"reciprocal", {Reciprocal}},
                                                    {"sqrt", {Sqrt}},
                                                    {"rsqrt", {Rsqrt}},
                                                    {"floor", {Floor}},
                                                    {"ceil", {Ceil}},
                                                    {"trunc", {Trunc}},
                                                    {"round", {Round}},
                                                    {"frac", {Frac}},
                                                    {"exp", {Exp}},
                                                    {"expm1", {Expm1}},
                                                    {"log", {Log}},
                                                    {"log2", {Log2}},
                                                    {"log10", {Log10}},
                                                    {"log1p", {Log1p}},
                                                    {"sin", {Sin}},
                                                    {"cos", {Cos}},
                                                    {"tan", {Tan}},
                                                    {"asin", {Asin}},
                                                    {"acos", {Acos}},
                                                    {"atan", {Atan}},
                                                    {"sinh", {Sinh}},
                                                    {"cosh", {Cosh}},
                                                    {"tanh", {Tanh}},
                                                    {"erf", {Erf}},
                                                    {"erfc", {Erfc}},
                                                    {"lgamma", {Lgamma}},
                                                    {"sigmoid", {Sigmoid}},
                                                    {"copy", {Identity, 0, 1}},
                                                    {"zero", {Identity, 0, 1}}};
  return all;
}

void bump_versions(Values tensors) {
  for (const c10::IValue& tensor : tensors) {
    tensor.toTensor().unsafeGetTensorImpl()->bump_version();
  }
}

bool is_real_number(const c10::IValue& value) { return value.isDouble() || value.isInt(); }

/// Only among numbers does a number's own dtype count.
bool promotes(const Tensor& number, const Tensor& other) {
  return other.dim() == 0 && other.dtype() != number.dtype();
}

/// At -0.0 and at -inf, `pow` with one of these is a square root, and not a power.
bool is_root(const c10::IValue& exponent) {
  return exponent.isDouble() && std::abs(exponent.toDouble()) == 0.5;
}

/// Returns false, having done nothing, if the tensors must be taken one at a time.
bool try_map(Call& call, const ListOperator& row, const c10::FunctionSchema& schema,
             Kernel::Stack& stack) {
  const Values given = torch::jit::last(stack, schema.arguments().size());
  const Values first = given[given[0].isList() ? 0 : 1].toListRef();
  RunLists lists(first);
  c10::SmallVector<math::ListTerm, math::kMostTerms> terms;
  std::vector<Scalar> numbers;
  std::span<const math::Run> out =
      schema.is_mutable() ? lists.add(first, true) : std::span<const math::Run>();
  for (size_t i = row.first; i < given.size(); ++i) {
    const c10::IValue& value = given[i];
    if (schema.arguments()[i].name() == "non_blocking") continue;
    if (row.op == Op::Power &&
        (value.isList() ? std::ranges::any_of(value.toListRef(), is_root) : is_root(value)))
      return false;
    if (value.isTensorList()) {
      terms.emplace_back(i == 0 && schema.is_mutable() ? out : lists.add(value.toListRef(), false));
    } else if (value.isList()) {
      lists.require(value.toListRef().size() == first.size() &&
                    std::ranges::all_of(value.toListRef(), is_real_number));
      for (const c10::IValue& number : value.toListRef())
        numbers.push_back(scalar_of(number.toScalar()));
      terms.emplace_back(std::span<const Scalar>(numbers));
    } else if (!value.isTensor()) {
      lists.require(is_real_number(value));
      terms.emplace_back(scalar_of(value.toScalar()));
    } else if (const Tensor& tensor = value.toTensor();
               tensor.dim() != 0 || !tensor.is_floating_point() || is_opaque(tensor) ||
               row.op == Op::AddProduct || row.op == Op::AddQuotient ||
               (!schema.is_mutable() && std::ranges::any_of(first, [&](const c10::IValue& each) {
                 return promotes(tensor, each.toTensor());
               }))) {
      return false;
    } else if (tensor.is_cpu()) {
      terms.emplace_back(scalar_of(tensor.item()));
    } else {
      lists.add_element(tensor);
      lists.require(!first.empty() &&
                    tensor.itemsize() <= std::max<size_t>(lists.model().itemsize(), 4));
      terms.emplace_back(read(tensor));
    }
  }
  if (terms.empty()) terms.emplace_back(Scalar(0));
  if (row.alpha != 0) {
    const double alpha =
        terms.size() == 3 && is_real_number(given.back()) ? given.back().toScalar().toDouble() : 1;
    terms.resize(2, Scalar(0));
    terms.emplace_back(Scalar(row.alpha * alpha));
  }

  if (!lists.fit()) return false;
  std::vector<c10::IValue> made;
  if (!schema.is_mutable()) {
    for (const c10::IValue& value : first) {
      const Tensor& tensor = value.toTensor();
      made.emplace_back(call.empty(tensor.sizes(), tensor.scalar_type(), tensor.strides()));
    }
    out = lists.add(made, true);
  }
  if (schema.is_mutable()) bump_versions(first);
  math::map_lists(out, row.op, dtype_of(lists.model()), terms, call.stream());
  torch::jit::drop(stack, given.size());
  if (schema.is_mutable()) return true;
  c10::impl::GenericList results(c10::TensorType::get());
  for (c10::IValue& tensor : made) results.push_back(std::move(tensor));
  stack.emplace_back(std::move(results));
  return true;
}

bool try_norm(Call& call, Kernel::Stack& stack) {
  const Values given = torch::jit::last(stack, 3);
  RunLists lists(given[0].toListRef());
  const auto runs = lists.add(given[0].toListRef(), false);
  const at::Scalar order = given[1].toScalar();
  using enum math::Fold;
  const math::Fold norm = order.equal(1) ? Norm1 : order.equal(2) ? Norm2 : GreatestMagnitude;
  // The greatest of nothing is an error.
  lists.require(norm != GreatestMagnitude ||
                (order.equal(INFINITY) && std::ranges::count(runs, 0, &math::Run::count) == 0));
  if (!lists.fit()) return false;
  const at::ScalarType own = lists.model().scalar_type();
  const at::ScalarType dtype = given[2].isNone() ? own : given[2].toScalarType();
  if (dtype != own && dtype != at::toOpMathType(own)) return false;
  const Tensor norms = call.empty({std::ssize(runs)}, dtype);
  math::norm_lists(write(norms), norm, runs, dtype_of(own), call.stream());
  // Each is a tensor of its own to autograd, and sharing a storage saves an allocation.
  c10::List<Tensor> results;
  for (int64_t i = 0; i < norms.numel(); ++i) {
    Tensor each = at::detail::make_tensor<c10::TensorImpl>(c10::Storage(norms.storage()),
                                                           norms.key_set(), norms.dtype());
    each.unsafeGetTensorImpl()->set_sizes_and_strides(at::IntArrayRef(), at::IntArrayRef(), i);
    results.push_back(std::move(each));
  }
  torch::jit::drop(stack, given.size());
  stack.emplace_back(std::move(results));
  return true;
}

/// Such as "add" for `_foreach_add_`.
std::string_view stem_of(std::string_view name) {
  name.remove_prefix(std::string_view("_foreach_").size());
  return name.substr(0, name.find_last_not_of('_') + 1);
}

// PyTorch's own kernel for any device takes one tensor at a time.
void install_foreach(Kernel& kernel) {
  const auto found = list_operators().find(stem_of(kernel.name()));
  const ListOperator* row = found != list_operators().end() ? &found->second : nullptr;
  kernel.install(
      [&kernel, row, loop = kernel_of(kernel.handle(), kKey)](Call& call, Kernel::Stack& stack) {
        if (row != nullptr ? try_map(call, *row, kernel.handle().schema(), stack)
                           : try_norm(call, stack))
          return;
        loop.callBoxed(kernel.handle(), c10::DispatchKeySet(kKey), &stack);
      });
}

/// The arguments of a fused optimiser, by name.
class StepArguments {
 public:
  StepArguments(const c10::FunctionSchema& schema, const Kernel::Stack& stack)
      : schema_(schema), given_(torch::jit::last(stack, schema.arguments().size())) {}

  const c10::IValue& operator[](std::string_view name) const {
    return given_[*schema_.argumentIndexWithName(name)];
  }

 private:
  const c10::FunctionSchema& schema_;
  Values given_;
};

void run_step(Call& call, math::Optimiser optimiser, const StepArguments& given) {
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
                  .maximises = given["maximize"].toBool(),
                  .device_rate = is_rate_here ? address_of(rate) : nullptr,
                  .gradient_scale = address_of(given["grad_scale"]),
                  .found_infinity = address_of(given["found_inf"])};
  std::vector<math::Run> counts;
  if (is_sgd) {
    step.is_nesterov = given["nesterov"].toBool();
    step.is_first = given["is_first_step"].toBool();
    lists.require(step.means.empty() == (step.beta1 == 0));
  } else {
    step.epsilon = given["eps"].toDouble();
    step.squares = updated("exp_avg_sqs");
    if (given["amsgrad"].toBool())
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
    run_step(call, kOptimiser, StepArguments(schema, stack));
    torch::jit::drop(stack, schema.arguments().size());
  });
}

const Rows list_rows{
    {"_fused_sgd_", kVk, {}, install_step<math::Optimiser::Sgd>},
    {"_fused_sgd_.tensor_lr", kVk, {}, install_step<math::Optimiser::Sgd>},
    {"_fused_adam_", kVk, {}, install_step<math::Optimiser::Adam>},
    {"_fused_adam_.tensor_lr", kVk, {}, install_step<math::Optimiser::Adam>},
    {"_fused_adamw_", kVk, {}, install_step<math::Optimiser::AdamW>},
    {"_fused_adamw_.tensor_lr", kVk, {}, install_step<math::Optimiser::AdamW>},
};

}  // namespace

std::optional<Row> foreach_row(const c10::OperatorHandle& handle) {
  const std::string name = short_name_of(handle);
  if (!name.starts_with("_foreach_") || handle.schema().arguments().back().is_out()) return {};
  if (stem_of(name) != "norm" && !list_operators().contains(stem_of(name))) return {};
  // What only PyTorch's loop can take is screened as that calls each operator.
  constexpr Reasons kAny{Reason::Devices, Reason::Lazy, Reason::Unaligned};
  return Row{nullptr, kVk, kAny, install_foreach};
}

}  // namespace strew::bridge::vk
