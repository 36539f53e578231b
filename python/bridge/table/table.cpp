#include "table/table.h"

#include <c10/util/ScopeExit.h>

namespace strew::bridge {
namespace {

std::vector<const Kernel*>& kernels() {
  static auto& installed = *new std::vector<const Kernel*>;  // A report may be made at the exit.
  return installed;
}

/// Named tensors are not in every PyTorch.
bool has_names(const auto& tensor) {
  if constexpr (requires { tensor.has_names(); }) return tensor.has_names();
  return false;
}

/// Whether a dispatch key that strew does not know may give the tensor's memory another meaning.
bool has_unknown_key(const Tensor& tensor) {
  using enum c10::DispatchKey;
  constexpr c10::DispatchKeySet kKnown =
      c10::DispatchKeySet({Dense, Conjugate, Negative, ZeroTensor}) | c10::python_ks |
      c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset;
  return (tensor.key_set() - kKnown).highestFunctionalityKey() != Undefined;
}

size_t bytes_needed(const Tensor& tensor) {
  const at::IntArrayRef sizes = tensor.sizes();
  const at::IntArrayRef strides = tensor.strides();
  int64_t last = tensor.storage_offset();
  for (size_t d = 0; d < sizes.size(); ++d) last += (sizes[d] - 1) * strides[d];
  return (last + 1) * tensor.itemsize();
}

/// A storage can shrink under its views, and a device that reads past one is lost.
bool fits_its_storage(const Tensor& tensor) {
  if (tensor.numel() == 0 || tensor._is_zerotensor()) return true;
  const c10::Storage& storage = tensor.unsafeGetTensorImpl()->unsafe_storage();
  return storage && storage.data() != nullptr && bytes_needed(tensor) <= storage.nbytes();
}

Reason fault_of(const Tensor& tensor, Reasons waived) {
  using enum Reason;
  if (!waived.has(Lazy) && (tensor.is_neg() || tensor._is_zerotensor())) return Lazy;
  if (has_names(tensor)) return Names;
  if (has_unknown_key(tensor)) return UnknownKey;
  if (!fits_its_storage(tensor)) return Storage;
  if (!waived.has(ForeignDType) &&
      (is_opaque(tensor) || tensor.scalar_type() == at::kComplexHalf)) {
    return ForeignDType;
  }
  return waived.has(Unaligned) || tensor.numel() == 0 || is_aligned(tensor) ? None : Unaligned;
}

std::string explain(Reason fault, const Tensor& tensor) {
  switch (fault) {
    case Reason::Names: return "strew takes no named tensors; use rename(None)";
    case Reason::UnknownKey:
      return c10::str("strew does not know what a tensor with ", tensor.key_set(),
                      " means; pass a plain one");
    case Reason::Storage:
      return c10::str("a tensor of shape ", tensor.sizes(), " needs ", bytes_needed(tensor),
                      " bytes, but its storage has been resized to ", tensor.storage().nbytes());
    case Reason::Lazy: return "strew takes no negated or zero tensor";
    case Reason::Unaligned: return "strew takes no unaligned tensor";
    default: return c10::str("strew can only move ", tensor.scalar_type());
  }
}

}  // namespace

Rows::Rows(std::initializer_list<Row> rows) noexcept { table().insert(table().end(), rows); }

std::vector<Row>& table() {
  static std::vector<Row> rows;
  return rows;
}

void check_usable(const Tensor& tensor) {
  const Reason fault = fault_of(tensor, {Reason::Lazy, Reason::ForeignDType, Reason::Unaligned});
  if (fault != Reason::None) raise_as(meaning_of(fault).on_vk, explain(fault, tensor));
}

void visit_tallies(TallyVisitor visit) {
  for (const Kernel* kernel : kernels()) {
    for (size_t reason = 0; reason < kReasons; ++reason) {
      const int64_t count = kernel->tally_[reason];
      if (count != 0) visit(kernel->op_.c_str(), meaning_of(Reason(reason)).name, count);
    }
  }
}

Kernel::Kernel(const Row& row, c10::DispatchKey key, Unit unit, Reasons waived)
    : handle_(find_operator(row.name)),
      schema_(row.name),
      op_(short_name_of(handle_)),
      key_(key),
      type_(c10::dispatchKeyToDeviceType(key)),
      unit_(unit),
      waived_(row.waived | waived) {}

// The dispatcher compares the signature with that of PyTorch's kernels, unless those take a SymInt.
void Kernel::install(c10::KernelFunction&& function, c10::impl::CppSignature signature,
                     size_t arguments) {
  TORCH_CHECK(arguments == handle_.schema().arguments().size(), "the handler of ", schema_,
              " does not take the arguments of its schema");
  register_kernel(handle_, key_, std::move(function), signature);
  kernels().push_back(this);
}

void Kernel::install(std::function<void(Call&, Stack&)> handler, const char* note) {
  const size_t count = handle_.schema().arguments().size();
  register_boxed(
      handle_, key_,
      [=, this](const auto& /*op*/, c10::DispatchKeySet keys, Stack* stack) {
        // A kernel that is called with the stack may take its values apart.
        const c10::SmallVector<c10::IValue, 8> given(stack->end() - count, stack->end());
        const size_t below = stack->size() - count;
        Arguments arguments;
        for (size_t position = 0; position < count; ++position) {
          const c10::AliasInfo* alias = handle_.schema().arguments()[position].alias_info();
          arguments.add_boxed(given[position], position, alias != nullptr && alias->isWrite());
        }
        const Refusal refusal = attempt(arguments, [&](Call& call) { handler(call, *stack); });
        if (refusal.reason == Reason::None) return;
        stack->resize(below);
        stack->insert(stack->end(), given.begin(), given.end());
        refuse(refusal, keys, *stack);
      },
      note);
  kernels().push_back(this);
}

c10::Device Kernel::device_for(const Arguments& arguments) const {
  if (type_ == c10::kCPU) return c10::kCPU;
  const c10::Device named = arguments.device.value_or(type_);
  if (named.type() == type_ && named.has_index()) return named;
  for (const auto& [tensor, position] : arguments.tensors) {
    if (tensor->device().type() == type_) return tensor->device();
  }
  return c10::impl::getDeviceGuardImpl(type_)->getDevice();
}

Refusal Kernel::screen(const Arguments& arguments, c10::Device device) const {
  using enum Reason;
  const bool explains = unit_ != Unit::DropIn;
  for (const auto& [tensor, position] : arguments.tensors) {
    if (const c10::Device found = tensor->device(); found != device && !waived_.has(Devices)) {
      const c10::Argument& argument = handle_.schema().arguments()[position];
      const Reason fault =
          found.is_cpu() && position > 0 && !argument.is_out() ? HostInput : Devices;
      if (!waived_.has(fault)) {
        return {fault, explains ? on_another_device(op_, argument.name(), found, device) : ""};
      }
    }
    const Reason fault = fault_of(*tensor, waived_);
    if (fault != None) return {fault, explains ? explain(fault, *tensor) : ""};
  }
  return {arguments.has_huge_integer && !waived_.has(HugeInteger) ? HugeInteger : None};
}

Refusal Kernel::attempt(const Arguments& arguments, c10::function_ref<void(Call&)> work) try {
  const c10::Device device = device_for(arguments);
  if (const Reason reason = admit(device); reason != Reason::None) return {reason};
  if (Refusal refusal = screen(arguments, device); refusal.reason != Reason::None) return refusal;
  Call call(op_, arguments, device, waived_.has(Reason::Resize),
            unit_ == Unit::Graph ? schema_ : nullptr);
  const auto restore = c10::make_scope_exit(
      [earlier = std::exchange(running_name, name())] { running_name = earlier; });
  try {
    work(call);
  } catch (const IndexError& error) {
    const char* blamed = call.stream().caller().op;
    if (!device.is_cpu() || blamed == nullptr) throw;  // A GPU has named it already.
    throw IndexError(blamed, error.dim(), error.index(), error.position(), error.bound());
  }
  if (call.declined() == Reason::None) finish(call);
  return {call.declined()};
} catch (const IndexError& error) {
  if (unit_ == Unit::Graph) throw BadGraphIndex(error);
  raise_in_torch(error);
} catch (const Error& error) {
  const Reason reason = reason_for(error);
  if (reason == Reason::None) throw;
  for (const auto& [tensor, position] : arguments.tensors) {
    if (reason != Reason::DType || !is_opaque(*tensor)) continue;
    return {Reason::ForeignDType, c10::str(op_, ": ", explain(Reason::ForeignDType, *tensor))};
  }
  return {reason, error.what()};
}

Kernel::Stack Kernel::run(c10::DispatchKeySet keys, c10::function_ref<void(Arguments&)> find,
                          c10::function_ref<void(Call&)> work,
                          c10::function_ref<void(Stack&)> box) {
  Arguments arguments;
  find(arguments);
  Stack stack;
  if (const Refusal refusal = attempt(arguments, work); refusal.reason != Reason::None) {
    stack.reserve(handle_.schema().arguments().size());
    box(stack);
    refuse(refusal, keys, stack);
  }
  return stack;
}

}  // namespace strew::bridge
