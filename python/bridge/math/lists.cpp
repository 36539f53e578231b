// The `_foreach_` operators, many tensors in a launch.
#include <ATen/OpMathType.h>

#include <map>

#include "math/run_lists.h"

namespace strew::bridge::vk {
namespace {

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

/// Element `i`. Its storage saves an allocation by holding on to that of `list`.
Tensor with_own_storage(const Tensor& list, int64_t i) {
  c10::DataPtr data(
      static_cast<std::byte*>(list.mutable_data_ptr()) + i * list.itemsize(),
      new c10::Storage(list.storage()),
      [](void* whole) { delete static_cast<c10::Storage*>(whole); }, list.device());
  Tensor element = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage({}, list.itemsize(), std::move(data), &device_memory(), /*resizable=*/true),
      list.key_set(), list.dtype());
  element.unsafeGetTensorImpl()->set_sizes_contiguous({});
  return element;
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
  c10::List<Tensor> results;
  for (int64_t i = 0; i < norms.numel(); ++i) results.push_back(with_own_storage(norms, i));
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
