// Rows with the kinds of signature that none of strew's has yet. Each fills its results with 7.
#include "table/table.h"

namespace strew::bridge::extra {

inline const Tensor& sevens(Call& call, at::IntArrayRef strides = {}) {
  const Tensor& out = call.result({2, 3}, at::kFloat, strides);
  fill(write(out), 7, call.stream());
  return out;
}

inline const Tensor& eye(Call& call, int64_t, int64_t) { return sevens(call); }
inline std::tuple<Tensor, Tensor> aminmax(Call& call, const Tensor&, std::optional<int64_t>, bool) {
  return {sevens(call), sevens(call, {1, 2})};
}
inline void zero_each(Call& call, at::TensorList tensors) {
  for (const Tensor& tensor : tensors) fill(write(tensor), 7, call.stream());
}

const Rows rows{
    row<eye, Form::Out>("eye.m_out", kCpuAndCuda),
    row<aminmax>("aminmax", kCpuAndCuda),
    row<aminmax, Form::Out>("aminmax.out", kCpuAndCuda),
    row<zero_each>("_foreach_zero_", kCpuAndCuda),
};

}  // namespace strew::bridge::extra
