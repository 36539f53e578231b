// The checks that the functions share. Each error names the function and the argument.
#pragma once

#include "graph/groups.h"

namespace strew::bridge::graph {

class Checks {
 public:
  explicit Checks(std::string_view function) : op(function) {}

  void type(bool holds, const auto&... words) const { TORCH_CHECK_TYPE(holds, op, ": ", words...); }
  void value(bool holds, const auto&... words) const {
    TORCH_CHECK_VALUE(holds, op, ": ", words...);
  }

  void reducible(const char* name, const Tensor& x, std::string_view how) const;
  void floating(const char* name, const Tensor& x) const;
  void index(const char* name, const Tensor& x) const;
  void list(const char* name, const Tensor& x) const;
  void same_device(const char* name, const Tensor& x, const char* other, const Tensor& y) const;
  /// `out` is like `src`, but for its extent in `dim`. That is `size`, if one is given.
  void out(const Tensor& out, const Tensor& src, int64_t dim,
           const std::optional<SymInt>& size) const;

  int64_t dimension(int64_t dim, int64_t rank) const;
  /// "add" gives "sum".
  std::string_view reduction(std::string_view how, bool takes_product) const;
  SymInt count(const char* name, const SymInt& number) const;

  std::string_view op;
};

/// Prints as Python's name for a tensor's dtype, such as "torch.float32".
struct DTypeOf {
  friend std::ostream& operator<<(std::ostream& out, const DTypeOf& of) {
    return out << "torch." << c10::getDtypeNames(of.tensor.scalar_type()).first;
  }

  const Tensor& tensor;
};

}  // namespace strew::bridge::graph
