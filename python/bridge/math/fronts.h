// How "vk" runs most arithmetic: behind PyTorch's own fronts.
//
// A front checks a call, promotes its dtypes, shapes its results and then calls a stub, which is a
// function pointer for each type of device. The CPU and CUDA share their fronts, so those touch no
// element, and "vk" can borrow the CPU's. It supplies only the stubs.
#pragma once

#include <ATen/MetaFunctions.h>
#include <ATen/TensorIterator.h>

#include "vk/vk.h"

namespace strew::bridge::vk {

/// A family's part, which it adds as the unit loads.
struct Fronts {
  /// Each name stands for all its overloads, in place too. `serve` sets any stubs that they call.
  Fronts(std::initializer_list<const char*> names, void (*serve)()) noexcept;
};

template <typename Stub>
void set_stub(Stub& stub, typename Stub::FnPtr kernel) {
  stub.set_privateuse1_dispatch_ptr(kernel);
}

/// The row, but for its name, of a `_foreach_` operator that takes many tensors in a launch.
std::optional<Row> foreach_row(const c10::OperatorHandle& handle);

/// Sets the stubs, and adds those rows to the table, and one for each borrowed kernel that has
/// none.
void add_arithmetic();

/// For a stub on that tensor's device. A profile knows its calls by the running operator's name.
Stream stub_stream(const at::TensorBase& tensor);

/// A result with the shape, dtype and strides that one of `at::meta`'s functions gave.
inline const Tensor& result_like(Call& call, const Tensor& meta) {
  return call.result(meta.sizes(), meta.scalar_type(), meta.strides());
}

/// A view for the library, or none for a tensor that is left out.
class OptionalView {
 public:
  OptionalView() = default;
  /// The library writes only what its functions say they do.
  explicit OptionalView(const Tensor& tensor) {
    if (tensor.defined()) view_.emplace(write(tensor));
  }

  const View* get() const { return view_ ? &*view_ : nullptr; }

 private:
  std::optional<View> view_;
};

inline bool have_one_layout(const Tensor& a, const Tensor& b) {
  if (a.sizes() != b.sizes()) return false;
  if (a.is_contiguous() && b.is_contiguous()) return true;
  for (int64_t d = 0; d < a.dim(); ++d) {
    if (a.size(d) > 1 && a.stride(d) != b.stride(d)) return false;
  }
  return true;
}

/// `tensor`, or a copy of it, with the layout of `dense`, which has its shape.
inline Tensor laid_out_as(const Host& host, const Tensor& tensor, const Tensor& dense) {
  if (have_one_layout(tensor, dense)) return tensor;
  return host.empty(dense.sizes(), tensor.scalar_type(), dense.strides()).copy_(tensor);
}

}  // namespace strew::bridge::vk
