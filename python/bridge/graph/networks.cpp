// The functions that torch_scatter lacks: for graph networks, and for routing among experts.
#include "graph/checks.h"

namespace strew::bridge::graph {
namespace {

/// Sorts the argument `name` into as many groups as `size_name` says.
Groups sorted_list(const Checks& check, const Inputs& in, const char* name, const char* size_name,
                   bool skip_padding) {
  const Tensor index = in.tensor(name);
  check.index(name, index);
  check.list(name, index);
  const SymInt size = check.count(size_name, in.size(size_name));
  return Groups{0, index, size, skip_padding, {}, {check.op, name, index}}.sorted();
}

Stack make_grouping(const Inputs& in) {
  const Groups groups =
      sorted_list(Checks("Grouping"), in, "index", "size", in.flag("skip_padding"));
  return {groups.labels, groups.members};
}

Edges edges_of(const Checks& check, const Inputs& in, const Tensor& x, int64_t dim) {
  check.same_device("grouping", in.tensor("grouping"), "x", x);
  const std::optional<SymInt> groups = in.optional_size("groups");
  const Groups targets = groups
                             ? Groups{0, in.tensor("grouping"), *groups, true, in.tensor("members")}
                             : sorted_list(check, in, "grouping", "dim_size", false);
  const SymInt size = in.optional_size("dim_size").value_or(targets.size);
  check.value(agree(size, targets.size), "dim_size is ", size, ", but the grouping has ",
              targets.size, " groups");

  const Tensor rows = in.tensor("source");
  const SymInt row_count = in.optional_size("source_groups").value_or(x.sym_size(dim));
  check.index("source", rows);
  check.same_device("source", rows, "x", x);
  check.value(agree(row_count, x.sym_size(dim)), "source has ", row_count,
              " groups; it must have one for each of the ", x.sym_size(dim), " rows of x");
  check.value(rows.dim() == 1 && agree(rows.sym_size(0), targets.entries()), "source is ",
              rows.sym_sizes(), "; it must list the grouping's ", targets.entries(), " edges");
  return {rows, in.tensor("source_members"), row_count, targets.labels, size, targets.members};
}

/// Whether `weight` has a column for each head, which is the dimension of `x` after `dim`.
bool has_heads(const Checks& check, const Tensor& weight, const SymInt& edges, const Tensor& x,
               int64_t dim) {
  check.same_device("weight", weight, "x", x);
  check.type(!x.is_complex() && !weight.is_complex(), "x is ", DTypeOf{x}, " and weight is ",
             DTypeOf{weight}, "; both must be real");
  const bool several = weight.dim() == 2 && !is(weight.sym_size(1), 1);
  check.value(
      (weight.dim() == 1 || weight.dim() == 2) && agree(weight.sym_size(0), edges) &&
          (!several || (dim + 1 < x.dim() && agree(weight.sym_size(1), x.sym_size(dim + 1)))),
      "weight is ", weight.sym_sizes(), " and x is ", x.sym_sizes(), "; weight must be [", edges,
      "] or [", edges, ", 1], one for each edge, or [", edges,
      ", heads] for an x of [..., nodes, heads, ...]");
  return several;
}

Stack aggregate_edges(const Inputs& in) {
  const Checks check("aggregate");
  const std::string_view how = check.reduction(in.text("reduce"), false);
  Tensor x = in.tensor("x");
  check.reducible("x", x, how);
  check.value(x.dim() > 0, "x has rank 0; it must have a row for each node");
  const int64_t dim = check.dimension(in.integer("dim"), x.dim());
  const Edges edges = edges_of(check, in, x, dim);
  const SymInt count = edges.rows.sym_size(0);

  // The primitive takes the nodes, then the heads, and then all the rest.
  Tensor weight = in.tensor("weight");
  const int64_t leading = weight.defined() && has_heads(check, weight, count, x, dim) ? 2 : 1;
  const at::DimVector own = leading == 2 ? at::DimVector{dim, dim + 1} : at::DimVector{dim};
  const at::DimVector front = leading == 2 ? at::DimVector{0, 1} : at::DimVector{0};
  if (dim != 0) x = x.movedim(own, front);
  const SymInt heads = leading == 2 ? x.sym_size(1) : 1;
  SymInt width = 1;
  for (const SymInt& extent : x.sym_sizes().slice(leading)) width *= extent;
  if (weight.defined()) {
    const at::ScalarType dtype = c10::promoteTypes(x.scalar_type(), weight.scalar_type());
    x = x.to(dtype);
    weight = weight.to(dtype).reshape_symint({count, heads});
  }
  const Stack made = Given{check.op, "source", edges.rows}.naming(count, false, [&] {
    return edges.aggregate(x.reshape_symint({x.sym_size(0), heads, width}), weight, how);
  });
  const Tensor table = made[0].toTensor().view_symint(shape_with(x, 0, edges.size));
  return {dim == 0 ? table : table.movedim(front, own).contiguous()};
}

Stack count_values(const Inputs& in) {
  const Checks check("bincount");
  const Tensor x = in.tensor("x");
  check.type(c10::isIntegralType(x.scalar_type(), true) && !is_opaque(x), "x is ", DTypeOf{x},
             "; it must hold signed integers, uint8 or bools");
  check.list("x", x);
  const Tensor weights = in.tensor("weights");
  at::ScalarType dtype = at::kLong;
  if (weights.defined()) {
    check.same_device("weights", weights, "x", x);
    dtype = weights.scalar_type() == at::kFloat ? at::kFloat : at::kDouble;
  }
  const SymInt least = check.count("minlength", in.size("minlength"));
  const SymInt length = check.count("length", in.size("length"));
  check.value(!is_less(length, least), "length is ", length, "; it must be at least minlength, ",
              least);
  const bool skip_padding = in.flag("skip_padding");
  return Given{check.op, "x", x}.naming(x.sym_sizes(), skip_padding, [&] {
    return call("bincount", {x, weights, length, dtype, skip_padding});
  });
}

Stack softmax_along(const Inputs& in) {
  const Checks check("softmax");
  const Tensor x = in.tensor("x");
  check.floating("x", x);
  const int64_t dim = check.dimension(in.integer("dim"), std::max<int64_t>(x.dim(), 1));
  return call("softmax", {x, dim, in["safe"]});
}

const Functions networks{
    {"make_grouping(Tensor index, SymInt size, bool skip_padding) -> (Tensor, Tensor)",
     make_grouping},
    {"aggregate_edges(Tensor x, Tensor source, Tensor? source_members, SymInt? source_groups, "
     "Tensor grouping, Tensor? members, SymInt? groups, Tensor? weight, str reduce, int dim, "
     "SymInt? dim_size) -> Tensor",
     aggregate_edges},
    {"count_values(Tensor x, Tensor? weights, SymInt minlength, SymInt length, bool skip_padding) "
     "-> Tensor",
     count_values},
    {"softmax_along(Tensor x, int dim, bool safe) -> Tensor", softmax_along}};

}  // namespace
}  // namespace strew::bridge::graph
