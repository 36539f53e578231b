#include "ops/checks.h"

namespace strew {

struct GroupingAccess {
  static const Tensor& members(const Grouping& grouping) { return grouping.members_; }
};

namespace {

constexpr int64_t kMostEntries = (int64_t{1} << 30) - 1;

void check_count(const char* name, int64_t count, int64_t most) {
  if (count < 0 || count > most) {
    fail<ValueError>("Grouping: {} is {}; it must lie in [0, {}]", name, count, most);
  }
}

Tensor sorted_members(Named list, bool holds_offsets, int64_t size, int64_t entries,
                      std::optional<int64_t> padding, const Stream& stream) {
  const Checks check{"Grouping", stream};
  check.list(list);
  check.index_dtype(list);
  if (holds_offsets && list.view.empty()) {
    fail<ShapeError>("Grouping: offsets is empty; it must hold one more than there are groups");
  }
  check_count("the number of groups", size, INT32_MAX);
  check_count("the number of entries", entries, kMostEntries);
  Tensor members = Tensor::allocate({entries}, DType::Bits64, stream.device());
  if (!list.view.empty()) {
    backend_of(stream).group(
        plan_groups(check.op(), list.view, holds_offsets, size, padding, members), stream);
  }
  return members;
}

void check_entry_list(const Checks& check, Named list, const Grouping& grouping) {
  check.list(list);
  if (list.view.count() != grouping.entries()) {
    fail<ShapeError>("reduce_groups: {} is {}; it must have the grouping's {} entries", list.name,
                     list.view.shape(), grouping.entries());
  }
}

void check_shapes(const View& out, int dim, const Grouping& grouping, const ConstView& src,
                  bool has_rows) {
  if (out.rank() == 0 || out.size(dim) != grouping.size()) {
    fail<ShapeError>("reduce_groups: out is {}; it must have the grouping's size, {}, in dim {}",
                     out.shape(), grouping.size(), dim);
  }
  bool matches = src.rank() == out.rank();
  for (int d = 0; matches && d < out.rank(); ++d) matches = d == dim || src.size(d) == out.size(d);
  if (!matches) {
    fail<ShapeError>("reduce_groups: src is {} and out is {}; they may differ only in dim {}",
                     src.shape(), out.shape(), dim);
  }
  if (!has_rows && src.size(dim) != grouping.entries()) {
    fail<ShapeError>("reduce_groups: src is {}; it must have the grouping's {} entries in dim {}",
                     src.shape(), grouping.entries(), dim);
  }
}

void check_output(const Checks& check, Named output, const ConstView& src,
                  const GroupOptions& options) {
  check.usable(output);
  check.no_self_overlap(output);
  check.disjoint(output, {"src", src});
  if (options.rows) check.disjoint(output, {"rows", *options.rows});
  if (options.weights) check.disjoint(output, {"weights", *options.weights});
}

void check_weights(const Checks& check, Named weights, const ConstView& src, Reduce reduce) {
  check.same_dtype({"src", src}, weights);
  if (reduce == Reduce::Set) fail<ValueError>("reduce_groups: Set takes no weights");
  if (is_complex(src.dtype())) {
    fail<DTypeError>("reduce_groups: src is {}; weights need a real dtype", src.dtype());
  }
}

void check_winners(const Checks& check, Named winners, Named out, Reduce reduce) {
  if (reduce != Reduce::Set && reduce != Reduce::Amin && reduce != Reduce::Amax) {
    fail<ValueError>("reduce_groups: winners is given, but only Set, Amin and Amax have any");
  }
  if (winners.view.dtype() != DType::Int64) {
    fail<DTypeError>("reduce_groups: winners is {}; it must be int64", winners.view.dtype());
  }
  check.same_shape(winners, out);
  check.disjoint(winners, out);
}

}  // namespace

Grouping Grouping::of_index(const ConstView& index, int64_t size, std::optional<int64_t> padding,
                            const Stream& stream) {
  return {sorted_members({"index", index}, false, size, index.count(), padding, stream), size};
}

Grouping Grouping::of_offsets(const ConstView& offsets, int64_t entries, const Stream& stream) {
  const int64_t size = offsets.count() - 1;
  return {sorted_members({"offsets", offsets}, true, size, entries, {}, stream), size};
}

void reduce_groups(const View& out, int dim, const Grouping& grouping, const ConstView& src,
                   const GroupOptions& options, const Stream& stream) {
  const Checks check{"reduce_groups", stream};
  const Tensor& members = GroupingAccess::members(grouping);
  check.usable({"grouping", members});
  check.usable({"src", src});
  check_output(check, {"out", out}, src, options);
  check.same_dtype({"out", out}, {"src", src});
  dim = check.dim(dim, out);
  check_shapes(out, dim, grouping, src, options.rows.has_value());
  const Reduce reduce = check.reduction(out, options.reduce);
  if (options.rows) {
    check_entry_list(check, {"rows", *options.rows}, grouping);
    check.index_dtype({"rows", *options.rows});
  }
  if (options.weights) {
    check_entry_list(check, {"weights", *options.weights}, grouping);
    check_weights(check, {"weights", *options.weights}, src, options.reduce);
  }
  if (options.winners) {
    check_output(check, {"winners", *options.winners}, src, options);
    check_winners(check, {"winners", *options.winners}, {"out", out}, options.reduce);
  }
  if (out.empty() || members.empty()) return;

  ReductionPlan plan = plan_reduction(check.op(), out, dim, members, src, options);
  plan.options.reduce = reduce;
  plan.conjugate = conjugates(out, src);
  backend_of(stream).reduce(plan, stream);
}

}  // namespace strew
