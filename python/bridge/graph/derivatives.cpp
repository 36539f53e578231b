// The primitives' gradients and tangents.
#include <ATen/ops/_softmax_backward_data.h>

#include "graph/groups.h"
#include "graph/primitives.h"

namespace strew::bridge::graph::derivatives {
namespace {

using Saves = Derivative::Saves;
using Gradients = ForInputs<Tensor>;
using Needed = ForInputs<bool>;

Saves nothing(const Inputs& /*in*/) { return {}; }
Saves both_inputs(const Inputs& /*in*/) { return {{true, true}}; }
Saves result(const Inputs& /*in*/) { return {.result = 0}; }

/// Nothing is divided by zero. One other zero is multiplied in, since it has a gradient too.
Tensor products_of_others(const Tensor& src, const Groups& groups) {
  const Tensor wide = groups.widened(src, 1);
  const Tensor is_zero = wide == 0;
  const Tensor factors = wide.masked_fill(is_zero, 1);
  const Tensor zeros = wide.masked_fill(~is_zero, 0);
  const Tensor other_zeros = groups.total(is_zero.to(at::kLong)) - is_zero.to(at::kLong);
  const Tensor other_zero = (groups.total(zeros) - zeros).masked_fill(other_zeros == 0, 1);
  const Tensor quotients = groups.spread(groups.reduce(factors, "mul")) / factors;
  // An overflow must not meet that zero.
  const Tensor vanishes = other_zeros > quotients.isfinite().to(at::kLong);
  return (quotients.masked_fill(vanishes, 0) * other_zero).to(src.scalar_type());
}

/// For a "min" or a "max" that was not asked for its positions.
Groups find_winners(const Inputs& in) {
  const Groups groups = Groups::of(in);
  const Tensor winners = groups.winners(in.tensor("src").detach(), in.text("reduce")).second;
  return Groups::of_winners(winners, groups.dim, groups.entries());
}

Groups saved_winners(const Inputs& in, const Tensor& winners) {
  return Groups::of_winners(winners, in.integer("dim"), in.tensor("labels").sym_numel());
}

/// Each element of a "min" or "max" by `aggregate` came along one edge, so nothing here outgrows
/// that result.
class WinningEdges {
 public:
  WinningEdges(const Tensor& winners, const Edges& all)
      : size_(winners.sym_size(0)),
        heads_(winners.sym_size(1)),
        width_(winners.sym_size(2)),
        edges_(Groups::of_winners(by_head(winners), 0, all.rows.sym_numel())) {
    const Tensor rows = edges_.spread(all.rows.unsqueeze(1).expand_symint({-1, heads_}));
    sources = {0, by_group(rows.masked_fill(edges_.labels < 0, -1)), all.row_count, true};
  }

  Tensor spread_weights(const Tensor& weight) const { return by_group(edges_.spread(weight)); }
  Tensor weighted(const Tensor& table, const Tensor& weight) const {
    return weight.defined() ? table * spread_weights(weight) : table;
  }
  Tensor sum_by_edge(const Tensor& table) const { return edges_.reduce(by_head(table)); }

  Groups sources = {};

 private:
  Tensor by_head(const Tensor& table) const {
    return table.transpose(1, 2).reshape_symint({size_ * width_, heads_});
  }
  Tensor by_group(const Tensor& table) const {
    return table.view_symint({size_, width_, heads_}).transpose(1, 2);
  }

  SymInt size_;
  SymInt heads_;
  SymInt width_;
  Groups edges_;
};

/// The arguments of the softmaxes of groups, for `y`.
Groups softmax_groups(const Inputs& in, const Tensor& y) {
  const int64_t dim = in.integer("dim");
  Shape shape(y.dim(), 1);
  shape[dim] = y.sym_size(dim);
  return {dim, in.tensor("labels").view_symint(shape), in.size("size"), true, in.tensor("members")};
}

Tensor backward_of_softmax(const Inputs& in, const Tensor& y, const Tensor& grad) {
  return call("group_softmax_backward",
              {grad, y, in["kind"], in["dim"], in["labels"], in["size"], in["members"]})[0]
      .toTensor();
}

/// The transpose of that. A plain softmax's Jacobian is symmetric.
Tensor forward_of_softmax(const Inputs& in, const Tensor& y, const Tensor& tangent) {
  if (in.text("kind") != "log") return backward_of_softmax(in, y, tangent);
  const Groups groups = softmax_groups(in, y);
  const Tensor own = tangent.masked_fill(groups.labels < 0, 0);
  return own - groups.total(own * y.exp());
}

Tensor through_softmax(const Inputs& in, const Tensor& y, const Tensor& grad) {
  return at::_softmax_backward_data(grad, y, in.integer("dim"), y.scalar_type());
}

}  // namespace

constexpr Derivative gather{nothing,
                            [](const Inputs& in, const Tensor&, const Tensor& grad,
                               Needed) -> Gradients { return {Groups::of(in).reduce(grad)}; },
                            [](const Inputs& in, const Tensor&, size_t, const Tensor& tangent) {
                              return Groups::of(in).spread(tangent);
                            }};

constexpr Derivative scatter{
    [](const Inputs& in) -> Saves {
      return {{is_min_or_max(in.text("reduce")) || in.text("reduce") == "mul"}};
    },
    [](const Inputs& in, const Tensor&, const Tensor& grad, Needed) -> Gradients {
      const Groups groups = Groups::of(in);
      const std::string_view how = in.text("reduce");
      if (is_min_or_max(how)) return {find_winners(in).reduce(grad, "set")};
      if (how != "mul") return {groups.spread(how == "mean" ? groups.average(grad) : grad)};
      return {groups.spread(grad) * products_of_others(in.tensor("src"), groups).conj()};
    },
    [](const Inputs& in, const Tensor&, size_t, const Tensor& tangent) {
      const Groups groups = Groups::of(in);
      const std::string_view how = in.text("reduce");
      if (is_min_or_max(how)) return find_winners(in).spread(tangent);
      if (how != "mul") return groups.reduce(tangent, how);
      return groups.reduce(tangent * products_of_others(in.tensor("src"), groups));
    }};

constexpr Derivative scatter_into{
    [](const Inputs& in) -> Saves {
      TORCH_CHECK_NOT_IMPLEMENTED(in.text("reduce") == "sum",
                                  "strew::scatter_into has no gradient");
      return {};
    },
    [](const Inputs& in, const Tensor&, const Tensor& grad, Needed needed) -> Gradients {
      return {grad, needed[1] ? Groups::of(in).spread(grad) : Tensor()};
    },
    nullptr};

constexpr Derivative scatter_winners{
    [](const Inputs&) -> Saves { return {.result = 1}; },
    [](const Inputs& in, const Tensor& winners, const Tensor& grad, Needed) -> Gradients {
      return {saved_winners(in, winners).reduce(grad, "set")};
    },
    [](const Inputs& in, const Tensor& winners, size_t, const Tensor& tangent) {
      return saved_winners(in, winners).spread(tangent);
    }};

constexpr Derivative aggregate{
    [](const Inputs& in) -> Saves {
      const Tensor weight = in.tensor("weight");
      return {{weight.defined() && weight.requires_grad(), true}, 1};
    },
    [](const Inputs& in, const Tensor& winners, const Tensor& grad, Needed needed) -> Gradients {
      const Edges edges = Edges::of(in);
      const Tensor x = in.tensor("x");
      const Tensor weight = in.tensor("weight");
      if (is_min_or_max(in.text("reduce"))) {
        const WinningEdges won(winners, edges);
        return {needed[0] ? won.sources.reduce(won.weighted(grad, weight)) : Tensor(),
                needed[1] ? won.sum_by_edge(grad * won.sources.spread(x)) : Tensor()};
      }
      const Groups targets{0, edges.labels.view({-1, 1, 1}), edges.size, true, edges.members};
      const Tensor each = in.text("reduce") == "mean" ? targets.average(grad) : grad;
      return {needed[0] ? edges.reversed().sum(each, weight) : Tensor(),
              needed[1] ? edges.dot(each, x) : Tensor()};
    },
    [](const Inputs& in, const Tensor& winners, size_t input, const Tensor& tangent) {
      const Edges edges = Edges::of(in);
      const Tensor x = input == 0 ? tangent : in.tensor("x");
      const Tensor weight = input == 1 ? tangent : in.tensor("weight");
      if (!is_min_or_max(in.text("reduce")))
        return edges.aggregate(x, weight, in.text("reduce"))[0].toTensor();
      const WinningEdges won(winners, edges);
      return won.weighted(won.sources.spread(x), weight);
    }};

constexpr Derivative dot{
    both_inputs,
    [](const Inputs& in, const Tensor&, const Tensor& grad, Needed needed) -> Gradients {
      const Edges edges = Edges::of(in);
      return {needed[0] ? edges.sum(in.tensor("x"), grad) : Tensor(),
              needed[1] ? edges.reversed().sum(in.tensor("table"), grad) : Tensor()};
    },
    [](const Inputs& in, const Tensor&, size_t input, const Tensor& tangent) {
      return Edges::of(in).dot(input == 0 ? tangent : in.tensor("table"),
                               input == 1 ? tangent : in.tensor("x"));
    }};

constexpr Derivative group_softmax{
    result,
    [](const Inputs& in, const Tensor& y, const Tensor& grad, Needed) -> Gradients {
      return {backward_of_softmax(in, y, grad)};
    },
    [](const Inputs& in, const Tensor& y, size_t, const Tensor& tangent) {
      return forward_of_softmax(in, y, tangent);
    }};

// Of a gradient x, it gives y * (x - total(x * y)), or for a logarithm x - exp(y) * total(x).
constexpr Derivative group_softmax_backward{
    both_inputs,
    [](const Inputs& in, const Tensor&, const Tensor& grad, Needed) -> Gradients {
      const Tensor x = in.tensor("x");
      const Tensor y = in.tensor("y");
      const Groups groups = softmax_groups(in, y);
      const Tensor own = grad.masked_fill(groups.labels < 0, 0);
      return {forward_of_softmax(in, y, own),
              in.text("kind") == "log"
                  ? -own * y.exp() * groups.total(x)
                  : own * (x - groups.total(x * y)) - x * groups.total(own * y)};
    },
    [](const Inputs& in, const Tensor&, size_t input, const Tensor& tangent) {
      const Tensor x = in.tensor("x");
      const Tensor y = in.tensor("y");
      if (input == 0) return backward_of_softmax(in, y, tangent);
      const Groups groups = softmax_groups(in, y);
      const Tensor own = tangent.masked_fill(groups.labels < 0, 0);
      return in.text("kind") == "log" ? -own * y.exp() * groups.total(x)
                                      : own * (x - groups.total(x * y)) - y * groups.total(own * x);
    }};

constexpr Derivative softmax{result,
                             [](const Inputs& in, const Tensor& y, const Tensor& grad,
                                Needed) -> Gradients { return {through_softmax(in, y, grad)}; },
                             [](const Inputs& in, const Tensor& y, size_t, const Tensor& tangent) {
                               return through_softmax(in, y, tangent);
                             }};

constexpr Derivative bincount{
    nothing,
    [](const Inputs& in, const Tensor&, const Tensor& grad, Needed) -> Gradients {
      const Groups bins{0, in.tensor("x").to(at::kLong), in.size("length"),
                        in.flag("skip_padding")};
      return {Tensor(), bins.spread(grad)};
    },
    [](const Inputs& in, const Tensor&, size_t, const Tensor& tangent) {
      return call("bincount", {in["x"], tangent, in["length"], in["dtype"], in["skip_padding"]})[0]
          .toTensor();
    }};

}  // namespace strew::bridge::graph::derivatives
