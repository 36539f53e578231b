// The primitives' schemas and shapes.
//
// A `table` has an element for each of `size` groups along `dim`. `labels` says which group each
// element of `src` has: it has the rank of `src`, and broadcasts to it in all dimensions but `dim`.
// `members` is the sorted form of labels that are a list; both then come from `group`.
#include "graph/primitives.h"

namespace strew::bridge::graph {
namespace {

Tensor empty(const Tensor& like, c10::SymIntArrayRef shape,
             std::optional<at::ScalarType> dtype = {}) {
  return like.new_empty_symint(shape, like.options().dtype(dtype.value_or(like.scalar_type())));
}

Stack empty_grouping(const Tensor& like, const SymInt& entries) {
  return {empty(like, entries, at::kLong), empty(like, entries, at::kInt)};
}

Tensor empty_table(const Inputs& in, std::optional<at::ScalarType> dtype = {}) {
  const Tensor src = in.tensor("src");
  return empty(src, shape_with(src, in.integer("dim"), in.size("size")), dtype);
}

Stack like_x(const Inputs& in) { return {empty(in.tensor("x"), in.tensor("x").sym_sizes())}; }

}  // namespace

std::vector<Primitive> primitives() {
  const std::string groups =
      "int dim, Tensor labels, SymInt size, bool skip_padding, Tensor? members";
  const std::string sorted = "int dim, Tensor labels, SymInt size, Tensor members";
  // Edge e leads from row `rows[e]` to group `labels[e]`. If `row_members` is given, it is `rows`
  // sorted, and both skip the same edges. `x` is [rows, heads, width], and a weight [edges, heads].
  const std::string edges =
      "Tensor rows, Tensor? row_members, SymInt row_count, Tensor labels, SymInt size, Tensor "
      "members";
  return {
      // The members and the labels of a list. An entry with no group is labelled -1.
      {"group(Tensor index, SymInt size, bool skip_padding) -> (Tensor, Tensor)",
       [](const Inputs& in) {
         return empty_grouping(in.tensor("index"), in.tensor("index").sym_numel());
       }},
      {"group_offsets(Tensor offsets, SymInt entries) -> (Tensor, Tensor)",
       [](const Inputs& in) { return empty_grouping(in.tensor("offsets"), in.size("entries")); }},
      {"gather(Tensor table, " + groups + ") -> Tensor",
       [](const Inputs& in) -> Stack {
         const Tensor table = in.tensor("table");
         const int64_t dim = in.integer("dim");
         return {empty(table, shape_with(table, dim, in.tensor("labels").sym_size(dim)))};
       },
       &derivatives::gather},
      // An empty group gives 1 for "mul", and otherwise 0. "set" is for labels that never repeat.
      {"scatter(Tensor src, str reduce, " + groups + ") -> Tensor",
       [](const Inputs& in) -> Stack { return {empty_table(in)}; }, &derivatives::scatter},
      // The table's values join the reduction. Only a sum has a gradient.
      {"scatter_into(Tensor(a!) table, Tensor src, str reduce, " + groups + ") -> ()",
       [](const Inputs& /*in*/) -> Stack { return {}; }, &derivatives::scatter_into},
      // Each "min" or "max" and its first position, or 0 and the number of entries.
      {"scatter_winners(Tensor src, str reduce, " + sorted + ") -> (Tensor, Tensor)",
       [](const Inputs& in) -> Stack { return {empty_table(in), empty_table(in, at::kLong)}; },
       &derivatives::scatter_winners},
      // The table, and for "min" and "max" the winning edges as `scatter_winners` gives them.
      {"aggregate(Tensor x, Tensor? weight, str reduce, " + edges + ") -> (Tensor, Tensor)",
       [](const Inputs& in) -> Stack {
         const Tensor x = in.tensor("x");
         const Shape shape = shape_with(x, 0, in.size("size"));
         return {empty(x, shape),
                 empty(x, is_min_or_max(in.text("reduce")) ? shape : Shape{0}, at::kLong)};
       },
       &derivatives::aggregate},
      // For each edge and head, the dot product of the features at its two ends.
      {"dot(Tensor table, Tensor x, " + edges + ") -> Tensor",
       [](const Inputs& in) -> Stack {
         const Tensor x = in.tensor("x");
         return {empty(x, {in.tensor("rows").sym_numel(), x.sym_size(1)})};
       },
       &derivatives::dot},
      // The kind is "plain", "safe" or "log".
      {"group_softmax(Tensor x, str kind, " + sorted + ") -> Tensor", like_x,
       &derivatives::group_softmax},
      {"group_softmax_backward(Tensor x, Tensor y, str kind, " + sorted + ") -> Tensor", like_x,
       &derivatives::group_softmax_backward},
      {"softmax(Tensor x, int dim, bool safe) -> Tensor", like_x, &derivatives::softmax},
      {"bincount(Tensor x, Tensor? weights, SymInt length, ScalarType dtype, bool skip_padding) -> "
       "Tensor",
       [](const Inputs& in) -> Stack {
         return {empty(in.tensor("x"), in.size("length"), in["dtype"].toScalarType())};
       },
       &derivatives::bincount}};
}

}  // namespace strew::bridge::graph
