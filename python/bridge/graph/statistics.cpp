// torch_scatter's softmax, logsumexp and standard deviation of groups.
#include "graph/broadcast.h"

namespace strew::bridge::graph {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Stack softmax_by_index(const Inputs& in) {
  const Checks check(in.text("op"));
  check.floating("src", in.tensor("src"));
  return {groups_of_index(check, in).softmax(in.tensor("src"), in.text("kind"))};
}

Stack logsumexp_by_index(const Inputs& in) {
  const Checks check(in.text("op"));
  const Tensor src = in.tensor("src");
  check.floating("src", src);
  const Groups groups = groups_of_index(check, in);
  const Tensor wide = groups.widened(src, -kInfinity);
  const Tensor peaks = groups.reduce(wide.detach(), "max").nan_to_num(0, 0, 0);
  const Tensor sums = groups.reduce((wide - groups.spread(peaks)).exp());
  // The logarithm of 0 has no gradient, which would turn the whole group's into NaN.
  const Tensor is_zero = sums == 0;
  const Tensor table = sums.masked_fill(is_zero, 1).log() + peaks;
  const Tensor out = in.tensor("out");
  if (!out.defined()) {
    const Tensor result = table.masked_fill(is_zero & (groups.counts() > 0), -kInfinity);
    return {c10::List<Tensor>{result.to(src.scalar_type())}};
  }
  const Tensor old = out.to(wide.scalar_type(), /*non_blocking=*/false, /*copy=*/true);
  out.copy_(old.where(is_zero, old.logaddexp(table)));
  return {c10::List<Tensor>()};
}

Stack std_by_index(const Inputs& in) {
  const Checks check(in.text("op"));
  const Groups groups = groups_of_index(check, in);
  const Tensor src = in.tensor("src");
  check.reducible("src", src, "std");
  const Tensor wide = groups.widened(src, 0);
  Tensor squares = groups.reduce((wide - groups.spread(groups.reduce(wide, "mean"))).square());
  if (const Tensor out = in.tensor("out"); out.defined()) {
    check.floating("out", out);
    squares = squares + out;
    out.copy_(squares);
  }
  const Tensor divisors =
      (groups.counts() - (in.flag("unbiased") ? 1 : 0)).clamp_min(1).to(wide.scalar_type());
  // The root of 0 has no gradient, which would turn the whole group's into NaN.
  const Tensor is_flat = squares == 0;
  const Tensor roots = (squares.masked_fill(is_flat, 1) / divisors).sqrt().masked_fill(is_flat, 0);
  return {src.is_floating_point() ? roots.to(src.scalar_type()) : roots};
}

const Functions statistics{
    {"softmax_by_index", kByIndex, ", str kind) -> Tensor", softmax_by_index},
    {"logsumexp_by_index", kByIndex, ") -> Tensor[]", logsumexp_by_index},
    {"std_by_index", kByIndex, ", bool unbiased) -> Tensor", std_by_index}};

}  // namespace
}  // namespace strew::bridge::graph
