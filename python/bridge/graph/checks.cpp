#include "graph/checks.h"

namespace strew::bridge::graph {
namespace {

constexpr int64_t kMostGroups = int64_t{1} << 48;

}  // namespace

void Checks::reducible(const char* name, const Tensor& x, std::string_view how) const {
  type(!is_opaque(x), name, " is ", DTypeOf{x}, ", which strew can only move");
  const bool lacks = x.is_complex() ? is_min_or_max(how) || how == "std"
                                    : x.scalar_type() == at::kBool && how == "mean";
  type(!lacks, name, " is ", DTypeOf{x}, ", which has no ", how);
}

void Checks::floating(const char* name, const Tensor& x) const {
  type(x.is_floating_point() && !is_opaque(x), name, " is ", DTypeOf{x},
       "; it must be float16, bfloat16, float32 or float64");
}

void Checks::index(const char* name, const Tensor& x) const {
  type(has_index_dtype(x), name, " is ", DTypeOf{x}, "; it must be int32 or int64");
}

void Checks::list(const char* name, const Tensor& x) const {
  value(x.dim() == 1, name, " is ", x.sym_sizes(), "; its rank must be 1");
}

void Checks::same_device(const char* name, const Tensor& x, const char* other,
                         const Tensor& y) const {
  value(x.device() == y.device(), name, " is on ", x.device(), ", but ", other, " is on ",
        y.device(), "; they must be on one device");
}

void Checks::out(const Tensor& out, const Tensor& src, int64_t dim,
                 const std::optional<SymInt>& size) const {
  same_device("out", out, "src", src);
  type(out.scalar_type() == src.scalar_type(), "out is ", DTypeOf{out}, ", but src is ",
       DTypeOf{src}, "; they must have one dtype");
  bool fits = out.dim() == src.dim();
  for (int64_t d = 0; fits && d < src.dim(); ++d) {
    fits = d == dim || agree(out.sym_size(d), src.sym_size(d));
  }
  value(fits, "out is ", out.sym_sizes(), " and src is ", src.sym_sizes(),
        "; they may differ only in dim ", dim);
  if (!size) return;
  value(agree(out.sym_size(dim), *size), "out is ", out.sym_sizes(), "; it must have size ", *size,
        " in dim ", dim);
}

int64_t Checks::dimension(int64_t dim, int64_t rank) const {
  value(-rank <= dim && dim < rank, "dim ", dim, " is out of range for rank ", rank);
  return dim < 0 ? dim + rank : dim;
}

std::string_view Checks::reduction(std::string_view how, bool takes_product) const {
  if (how == "add") return "sum";
  if (how == "amin" || how == "amax") how.remove_prefix(1);
  value(how == "sum" || how == "mean" || is_min_or_max(how) || (takes_product && how == "mul"),
        "reduce is '", how, "'; it must be one of sum, ", takes_product ? "mul, " : "",
        "mean, min, max");
  return how;
}

SymInt Checks::count(const char* name, const SymInt& number) const {
  // A trace would turn the upper bound into a constraint on its sizes.
  value(!is_less(number, 0) && (number.is_symbolic() || number < kMostGroups), name, " is ", number,
        "; it must lie in [0, 2^48)");
  return number;
}

}  // namespace strew::bridge::graph
