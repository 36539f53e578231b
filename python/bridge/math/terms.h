// PyTorch's tensors and numbers as the terms of a map.
#pragma once

#include <c10/util/Load.h>

#include "math/fronts.h"
#include "strew/detail/math/elementwise.h"

namespace strew::bridge::vk {

using math::Op;

/// It is made in the call that takes it, since a counter borrows its strides.
class Terms : public c10::SmallVector<math::Term, math::kMostTerms> {
 public:
  template <typename... Given>
  explicit Terms(const Given&... given) {
    (add(given), ...);
  }

  void add(const Tensor& tensor) {
    is_host_number(tensor) ? add(number_in(tensor)) : void(emplace_back(read(tensor)));
  }
  void add(const at::Scalar& number) { emplace_back(scalar_of(number)); }
  void add(const math::Counter& counter) { emplace_back(counter); }

 private:
  /// Python's numbers come in these two dtypes, and are spared a trip through the dispatcher.
  static at::Scalar number_in(const Tensor& tensor) {
    if (tensor.scalar_type() == at::kDouble) return c10::load<double>(tensor.const_data_ptr());
    return tensor.scalar_type() == at::kLong ? c10::load<int64_t>(tensor.const_data_ptr())
                                             : tensor.item();
  }
};

/// `math::map`, in the dtype of `out` unless it is given another.
void map_into(const Tensor& out, Op op, const Terms& terms,
              std::optional<at::ScalarType> type = {});

/// Unless every element of `holds` is true, a RuntimeError with that message comes as a bad index
/// would. So nothing waits for it.
void assert_later(const Tensor& holds, std::string_view message);

}  // namespace strew::bridge::vk
