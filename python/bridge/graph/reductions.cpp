// torch_scatter's reductions and gathers, by an index or by offsets.
//
// Each returns only the tensors that it makes: the table, unless `out` takes that, and then the
// positions of extremes, if `ranks` asks for them.
#include <ATen/core/grad_mode.h>

#include "graph/broadcast.h"

namespace strew::bridge::graph {
namespace {

Stack results_of(const Tensor& out, const Tensor& table, const Tensor& winners = {}) {
  c10::List<Tensor> made;
  if (!out.defined()) made.push_back(table);
  if (out.defined() && !out.is_same(table)) out.copy_(table);
  if (winners.defined()) made.push_back(winners);
  return {made};
}

/// Where `out` is given, its values take part.
std::pair<Tensor, Tensor> reduced_with_winners(const Tensor& src, const Groups& groups,
                                               std::string_view how, const Tensor& out) {
  const auto [table, winners] = groups.winners(src, how);
  if (!out.defined()) return {table, winners};
  const at::Scalar none = groups.entries();
  const Tensor is_further = how == "max" ? table > out : table < out;
  const Tensor beats = (is_further | (table.isnan() & ~out.isnan())) & (winners < none);
  return {table.where(beats, out), winners.masked_fill(~beats, none)};
}

/// Whether it is no more than its memory and its history, unlike a traced, batched or lazy one.
bool is_plain(const Tensor& x) {
  using enum c10::DispatchKey;
  constexpr c10::DispatchKeySet kWrapped{Python,           Functionalize, FuncTorchGradWrapper,
                                         FuncTorchBatched, Conjugate,     Negative};
  return !x.key_set().has_any(kWrapped) && !x._fw_grad(0).defined();
}

/// The same without the positions. The result may be `out` itself.
Tensor reduced(const Checks& check, const Tensor& src, const Groups& groups, std::string_view how,
               const Tensor& out) {
  const bool needs_grad =
      at::GradMode::is_enabled() && (src.requires_grad() || (out.defined() && out.requires_grad()));
  // The backward pass would need the positions.
  if (needs_grad && is_min_or_max(how)) return reduced_with_winners(src, groups, how, out).first;
  if (!out.defined()) return groups.reduce(src, how);
  if (how == "mean") {
    if (!out.is_floating_point()) return groups.average(out + groups.reduce(src));
    const Tensor mean = groups.reduce(src, how);  // A sum may not fit in 16 bits.
    return groups.average(out) + mean;
  }
  // In place, the cost follows `src` and not `out`. A trace cannot tell what will need a gradient.
  if (is_plain(out) && is_plain(src) && (!needs_grad || how == "sum")) {
    const at::TensorBase& base = out.is_view() ? out._base() : out;
    check.value(!needs_grad || !base.is_leaf() || !base.requires_grad(),
                "out is a leaf that requires grad, or a view of one; pass out.clone()");
    groups.reduce_into(out, src, how);
    return out;
  }
  if (is_min_or_max(how)) return reduced_with_winners(src, groups, how, out).first;
  const Tensor table = groups.reduce(src, how);
  return how == "mul" ? out.mul_(table) : out.add_(table);
}

/// `old` is `out` if its values take part.
Stack reduce(const Checks& check, const Inputs& in, const Groups& groups, const Tensor& old,
             bool takes_product) {
  const std::string_view how = check.reduction(in.text("reduce"), takes_product);
  const Tensor src = in.tensor("src");
  check.reducible("src", src, how);
  if (!in.flag("ranks")) return results_of(in.tensor("out"), reduced(check, src, groups, how, old));
  const auto [table, winners] = reduced_with_winners(src, groups, how, old);
  return results_of(in.tensor("out"), table, winners);
}

Stack reduce_by_index(const Inputs& in) {
  const Checks check(in.text("op"));
  return reduce(check, in, groups_of_index(check, in), in.tensor("out"), !in["dim"].isNone());
}

Groups offsets_of(const Checks& check, const Inputs& in) {
  Tensor indptr = in.tensor("indptr");
  if (indptr.dim() > 0 && is(indptr.sym_size(-1), 0)) {
    indptr = indptr.new_zeros_symint(shape_with(indptr, indptr.dim() - 1, 1));
  }
  return segments_of(check, "indptr", indptr, in.tensor("src"));
}

Stack reduce_by_offsets(const Inputs& in) {
  const Checks check(in.text("op"));
  const Groups offsets = offsets_of(check, in);
  const Tensor src = in.tensor("src");
  const Tensor out = in.tensor("out");
  if (out.defined()) check.out(out, src, offsets.dim, offsets.entries() - 1);
  return reduce(check, in, groups_of_offsets(offsets, src.sym_size(offsets.dim)), {}, false);
}

Stack gather_by_index(const Inputs& in) {
  const Checks check("gather_coo");
  const Tensor src = in.tensor("src");
  const Tensor out = in.tensor("out");
  Groups groups = segments_of(check, "index", in.tensor("index"), src);
  groups.size = src.sym_size(groups.dim);
  groups.skip_padding = in.flag("skip_padding");
  if (out.defined()) check.out(out, src, groups.dim, groups.entries());
  return results_of(out, groups.spread(src));
}

Stack gather_by_offsets(const Inputs& in) {
  const Checks check("gather_csr");
  const Groups offsets = offsets_of(check, in);
  const int64_t dim = offsets.dim;
  const Tensor src = in.tensor("src");
  const Tensor out = in.tensor("out");
  check.value(agree(offsets.entries() - 1, src.sym_size(dim)), "indptr is ",
              in.tensor("indptr").sym_sizes(), " and src is ", src.sym_sizes(),
              "; indptr must be one longer in dim ", dim);
  if (!out.defined())
    return results_of(out, groups_of_offsets(offsets, in.size("entries")).spread(src));
  check.out(out, src, dim, {});
  const Groups groups = groups_of_offsets(offsets, out.sym_size(dim));
  return results_of(out, out.where(groups.labels < 0, groups.spread(src)));
}

const Functions reductions{
    {"reduce_by_index", kByIndex, ", str reduce, bool ranks) -> Tensor[]", reduce_by_index},
    {"reduce_by_offsets(str op, Tensor src, Tensor indptr, Tensor(a!)? out, str reduce, "
     "bool ranks) -> Tensor[]",
     reduce_by_offsets},
    {"gather_by_index(Tensor src, Tensor index, Tensor(a!)? out, bool skip_padding) -> Tensor[]",
     gather_by_index},
    {"gather_by_offsets(Tensor src, Tensor indptr, Tensor(a!)? out, SymInt entries) -> Tensor[]",
     gather_by_offsets}};

}  // namespace
}  // namespace strew::bridge::graph
