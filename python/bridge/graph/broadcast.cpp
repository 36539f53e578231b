#include "graph/broadcast.h"

#include <ATen/ops/arange.h>

#include "table/errors.h"

namespace strew::bridge::graph {
namespace {

void check_broadcast(const Checks& check, bool holds, const Given& given, const Tensor& src,
                     int64_t dim) {
  check.value(holds, given.name, " ", given.tensor.sym_sizes(), " does not broadcast to src ",
              src.sym_sizes(), "; a list lies along dim ", dim, ", and any other ", given.name,
              " along the first dimensions");
}

/// The index in the rank of `src`. Outside `dim`, an extent along which it repeats is 1.
Groups aligned(const Checks& check, const char* name, const Tensor& index, const Tensor& src,
               int64_t dim) {
  check.index(name, index);
  check.same_device(name, index, "src", src);
  const Given given{check.op, name, index, index.dim() == 1 ? dim : 0};
  check_broadcast(check, given.leading + index.dim() <= src.dim(), given, src, dim);
  Shape shape(src.dim(), 1);
  std::ranges::copy(index.sym_sizes(), shape.begin() + given.leading);
  Tensor labels = index.dim() == src.dim() ? index : index.view_symint(shape);
  for (int64_t d = 0; d < src.dim(); ++d) {
    if (d == dim || is(shape[d], 1)) continue;
    check_broadcast(check, agree(shape[d], src.sym_size(d)), given, src, dim);
    if (is(labels.sym_stride(d), 0) && is_less(1, shape[d])) labels = labels.narrow(d, 0, 1);
  }
  return {.dim = dim, .labels = labels, .size = 0, .given = given};
}

/// The members and labels of `joined`, in which each lane's offsets follow the last one's entries.
Stack expand(const Groups& offsets, const Tensor& joined, const SymInt& lanes,
             const SymInt& entries) try {
  return call("group_offsets", {joined.flatten(), lanes * entries});
} catch (const BadGraphIndex& bad) {
  if (!joined.is_cpu()) throw;
  const int64_t most = entries.expect_int();
  const int64_t value = bad.index - bad.position / offsets.entries().expect_int() * most;
  TORCH_CHECK_INDEX(false, offsets.given.element(offsets.labels.sym_sizes(), bad.position, value),
                    value < 0 || value > most ? c10::str("; it must lie in [0, ", most, "]")
                                              : "; it may not exceed the next one");
}

}  // namespace

Groups segments_of(const Checks& check, const char* name, const Tensor& index, const Tensor& src) {
  check.value(1 <= index.dim() && index.dim() <= src.dim(), name, " is ", index.sym_sizes(),
              "; its rank must lie in [1, ", src.dim(), "], as src is ", src.sym_sizes());
  return aligned(check, name, index, src, index.dim() - 1);
}

Groups groups_of_index(const Checks& check, const Inputs& in) {
  const Tensor src = in.tensor("src");
  const Tensor index = in.tensor("index");
  Groups groups = in["dim"].isNone() ? segments_of(check, "index", index, src)
                                     : aligned(check, "index", index, src,
                                               check.dimension(in.integer("dim"), src.dim()));
  const int64_t dim = groups.dim;
  std::optional<SymInt> size = in.optional_size("dim_size");
  if (size) check.count("dim_size", *size);
  if (const Tensor out = in.tensor("out"); out.defined()) {
    check.out(out, src, dim, {});
    size = out.sym_size(dim);
  }

  if (const std::optional<SymInt> own = in.optional_size("groups")) {
    check.value(!size || agree(*size, *own), "the result has size ", size.value_or(0), " in dim ",
                dim, ", but the grouping has ", *own, " groups");
    check.value(agree(groups.entries(), src.sym_size(dim)), "src is ", src.sym_sizes(),
                "; it must have the grouping's ", groups.entries(), " entries in dim ", dim);
    return {dim, groups.labels, *own, true, in.tensor("members")};
  }
  if (is(groups.entries(), 1)) {
    groups.labels = groups.labels.expand_symint(shape_with(groups.labels, dim, src.sym_size(dim)));
  }
  check_broadcast(check, agree(groups.entries(), src.sym_size(dim)), groups.given, src, dim);
  groups.size = size.value();
  groups.skip_padding = in.flag("skip_padding");
  return groups;
}

Groups groups_of_offsets(const Groups& offsets, const SymInt& entries) {
  const int64_t dim = offsets.dim;
  const SymInt size = offsets.entries() - 1;
  const Shape shape = shape_with(offsets.labels, dim, entries);
  const SymInt lanes = offsets.labels.sym_numel() / (size + 1);
  if (is(lanes, 0)) return {dim, offsets.labels.new_empty_symint(shape), size};
  if (is(lanes, 1)) {
    const Stack made = expand(offsets, offsets.labels, 1, entries);
    return {dim, made[1].toTensor().view_symint(shape), size, true, made[0].toTensor()};
  }

  // Joined end to end, the lanes have one more group between each two, whose entries have none.
  Groups bounded = offsets;
  bounded.size = entries + 1;
  bounded.given.holds_offsets = true;
  const Tensor numbered = bounded.numbered_across_lanes().reshape_symint({lanes, size + 1});
  const Tensor joined = numbered - at::arange(lanes, numbered.options()).unsqueeze(1);
  const Tensor labels =
      expand(offsets, joined, lanes, entries)[1].toTensor().remainder(at::Scalar(size + 1));
  return {dim, labels.masked_fill(labels == at::Scalar(size), -1).view_symint(shape), size, true};
}

}  // namespace strew::bridge::graph
