#include "table/call.h"

#include <ATen/MemoryOverlap.h>

namespace strew::bridge {

void Arguments::add_boxed(const c10::IValue& argument, size_t position, bool is_written) {
  if (argument.isTensorList()) {
    for (const c10::IValue& item : argument.toListRef()) add_boxed(item, position, is_written);
  } else if (argument.isTensor()) {
    const Tensor& tensor = argument.toTensor();
    if (is_written || !tensor.defined() || !is_host_number(tensor)) add(tensor, position);
  }
}

int Call::dim(int64_t dim, const Tensor& tensor) const {
  const int64_t rank = std::max<int64_t>(tensor.dim(), 1);
  if (dim < -rank || dim >= rank) {
    reject(Reason::Dimension, "dim ", dim, " is out of range for rank ", tensor.dim(),
           "; it must lie in [", -rank, ", ", rank - 1, "]");
  }
  return static_cast<int>(dim < 0 ? dim + rank : dim);
}

Reduce Call::reduction(std::string_view name, std::initializer_list<std::string_view> names) const {
  using enum Reduce;
  static constexpr std::pair<std::string_view, Reduce> kSpellings[] = {
      {"set", Set},  {"sum", Sum},       {"add", Sum},   {"prod", Prod},
      {"mul", Prod}, {"multiply", Prod}, {"mean", Mean}, {"amin", Amin},
      {"min", Amin}, {"amax", Amax},     {"max", Amax}};
  for (const auto& [spelling, reduce] : kSpellings) {
    if (spelling == name && std::ranges::count(names, name) != 0) return reduce;
  }
  reject(Reason::Value, "reduce is '", name, "'; it must be one of ", c10::Join(", ", names));
}

void Call::check_same_dtype(const char* name, const Tensor& a, const char* other,
                            const Tensor& b) const {
  if (a.scalar_type() == b.scalar_type()) return;
  reject(Reason::WrongDType, name, " is ", a.scalar_type(), ", but ", other, " is ",
         b.scalar_type(), "; they must have one dtype");
}

void Call::check_no_partial_overlap(const Tensor& input) const {
  for (const Tensor* out : arguments_.outs) {
    if (at::get_overlap_status(*out, input) != at::MemOverlapStatus::Partial) continue;
    reject(Reason::Overlap,
           "different elements of the output and the input refer to a single memory location; "
           "clone the input first");
  }
}

void Call::check_no_overlap(const Tensor& input) const {
  check_no_partial_overlap(input);
  for (const Tensor* out : arguments_.outs) {
    if (at::get_overlap_status(*out, input) != at::MemOverlapStatus::Full) continue;
    reject(Reason::Overlap,
           "elements of the output and the input refer to a single memory location; "
           "clone the input first");
  }
}

void Call::check_not_expanded(const Tensor& tensor) const {
  if (at::has_internal_overlap(tensor) != at::MemOverlap::Yes) return;
  reject(Reason::Unsupported, "strew does not write to an expanded tensor");
}

const Tensor& Call::result(at::IntArrayRef shape, at::ScalarType dtype, at::IntArrayRef strides) {
  Tensor& made = made_.at(results_++);
  if (results_ > arguments_.outs.size()) return made = empty(shape, dtype, strides);
  const Tensor& out = *arguments_.outs[results_ - 1];
  if (out.scalar_type() != dtype) {
    reject(Reason::WrongDType, "out is ", out.scalar_type(), "; it must be ", dtype);
  }
  if (out.sizes() == shape) return out;
  if (out.numel() == 0) {
    out.resize_(shape);
    if (!strides.empty()) out.as_strided_(shape, strides);
    return out;
  }
  // PyTorch would warn as it resized this one.
  if (!resizes_) reject(Reason::Resize, "out is ", out.sizes(), "; it must be ", shape);
  const auto shares_storage = [&](const Arguments::Found& other) {
    return other.tensor->is_alias_of(out);
  };
  if (std::ranges::count_if(arguments_.tensors, shares_storage) > 1 ||
      at::has_internal_overlap(out) == at::MemOverlap::Yes) {
    reject(Reason::Overlap, "out is ", out.sizes(),
           " and must be resized, but it shares memory with an input or itself");
  }
  return made = empty(shape, dtype, strides);
}

Tensor Call::aligned(const Tensor& tensor) {
  if (is_aligned(tensor)) return tensor;
  const Tensor distinct = without_repeats(tensor);
  const Tensor& copy = copies_.emplace_back(empty(distinct.sizes(), tensor.scalar_type()));
  take_lazy_flags(copy, tensor);
  copy_bits(copy, distinct, stream());
  return copy.expand(tensor.sizes());
}

ConstView Call::read_uploaded(const Tensor& tensor) {
  return read(tensor.device() == device() ? tensor : copies_.emplace_back(tensor.to(device())));
}

ConstView Call::read_here(const Tensor& tensor) {
  if (tensor.device() != device() && tensor.dim() != 0 && tensor.numel() != 0) {
    throw Rejection(Reason::HostInput,
                    on_another_device(op_, "an input", tensor.device(), device()));
  }
  return read_uploaded(tensor);
}

}  // namespace strew::bridge
