// The operators that have kernels, and how autograd goes through them.
#pragma once

#include "graph/operator.h"

namespace strew::bridge::graph {

/// For a primitive's first two arguments. Any other tensors are indices.
template <typename T>
using ForInputs = std::array<T, 2>;

/// Each is written in operators that have derivatives, so any order works.
struct Derivative {
  struct Saves {
    ForInputs<bool> inputs = {};
    std::optional<size_t> result = {};
  };

  /// What the other two read besides the indices. They get that result as `saved`.
  Saves (*saves)(const Inputs& in);
  /// From the gradient of the first result. It may leave out those that are not `needed`.
  ForInputs<Tensor> (*gradients)(const Inputs& in, const Tensor& saved, const Tensor& grad,
                                 ForInputs<bool> needed);
  /// That of the first result, from the `tangent` of one `input`.
  Tensor (*tangent)(const Inputs& in, const Tensor& saved, size_t input, const Tensor& tangent);
};

struct Primitive {
  std::string schema;
  /// Makes empty results, for tracing.
  Body shapes;
  /// Null if it takes only indices.
  const Derivative* derivative = nullptr;
};

std::vector<Primitive> primitives();

/// If the primitive has no result, it updates its first argument, and has no tangent.
void register_derivative(const c10::OperatorHandle& handle, const Derivative* derivative);

namespace derivatives {
extern const Derivative gather, scatter, scatter_into, scatter_winners, aggregate, dot,
    group_softmax, group_softmax_backward, softmax, bincount;
}

}  // namespace strew::bridge::graph
