// Defining the operators under `torch.ops.strew`, and calling them through the dispatcher.
//
// A function is what a user calls. It checks its arguments, and is made of PyTorch's operators and
// of primitives, so that autograd, tracing and `torch.func` need to know only those.
#pragma once

#include <ATen/TensorOperators.h>

#include "host/dispatcher.h"
#include "host/inputs.h"

namespace strew::bridge::graph {

using c10::IValue;
using c10::SymInt;
using Stack = torch::jit::Stack;
using Shape = c10::SymDimVector;

/// Gives an operator's results.
using Body = Stack (*)(const Inputs&);

/// The schema lacks its namespace.
c10::OperatorHandle define(const std::string& schema);
void register_body(const c10::OperatorHandle& handle, c10::DispatchKey key, Body body);

struct Function {
  Function(const char* whole, Body run) noexcept : schema(whole), body(run) {}
  /// From the parts of a schema, so that several can share their first arguments.
  Function(const char* name, const char* first, const char* rest, Body run) noexcept
      : schema(c10::str(name, first, rest)), body(run) {}

  std::string schema;
  Body body;
};

/// Adds to `functions` as the unit loads, so that schemas can stand beside their bodies.
struct Functions {
  Functions(std::initializer_list<Function> added) noexcept;
};

std::vector<Function>& functions();

/// Calls a primitive, with None for each undefined tensor, and gives its results.
Stack call(std::string_view name, Stack arguments);

inline bool is_min_or_max(std::string_view reduce) { return reduce == "min" || reduce == "max"; }

/// These count as false where a trace cannot tell, as after a mask.
inline bool is(const SymInt& a, const SymInt& b) { return TORCH_GUARD_OR_FALSE(a.sym_eq(b)); }
inline bool is_less(const SymInt& a, const SymInt& b) { return TORCH_GUARD_OR_FALSE(a.sym_lt(b)); }

/// Where a trace cannot tell, it takes the sizes for equal and checks that when it runs.
inline bool agree(const SymInt& a, const SymInt& b) {
  return a.sym_eq(b).expect_true(__FILE__, __LINE__);
}

/// The shape of `like`, but for `size` along `dim`.
inline Shape shape_with(const Tensor& like, int64_t dim, const SymInt& size) {
  Shape shape(like.sym_sizes().begin(), like.sym_sizes().end());
  shape.at(dim) = size;
  return shape;
}

}  // namespace strew::bridge::graph
