// The operators that read rows by group: `reduce_groups`, and its adjoint in the weights.
#include "ops/checks.h"
#include "ops/conjugate.h"

namespace strew {
namespace {

void check_entry_list(const Checks& check, Named list, const Grouping& grouping) {
  check.list(list);
  if (list.view.count() != grouping.entries()) {
    fail<ShapeError>("{}: {} is {}; it must have the grouping's {} entries", check.op(), list.name,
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
                  const ReduceGroupsOptions& options) {
  check.usable(output);
  check.no_self_overlap(output);
  check.disjoint(output, {"src", src});
  if (options.rows) check.disjoint(output, {"rows", *options.rows});
  if (options.weights) check.disjoint(output, {"weights", *options.weights});
}

void check_weight_shape(const Checks& check, Named weights, const View& out, int dim,
                        const Grouping& grouping) {
  const ConstView& view = weights.view;
  if (view.rank() == 1) return check_entry_list(check, weights, grouping);
  check.usable(weights);
  bool fits = view.rank() == out.rank();
  for (int d = 0; fits && d < out.rank(); ++d) {
    fits = d == dim ? view.size(d) == grouping.entries()
                    : view.size(d) == out.size(d) || view.size(d) == 1;
  }
  if (!fits) {
    fail<ShapeError>(
        "reduce_groups: weights is {} and out is {}; weights must have the grouping's {} "
        "entries, as a list or in dim {}, and broadcast to out elsewhere",
        view.shape(), out.shape(), grouping.entries(), dim);
  }
}

void check_dot_shapes(const View& out, const Grouping& grouping, const ConstView& table,
                      const ConstView& src) {
  const int rank = table.rank();
  bool fits = (rank == 2 || rank == 3) && src.rank() == rank && out.rank() == rank - 1 &&
              table.size(0) == grouping.size() && out.size(0) == grouping.entries();
  for (int d = 1; fits && d < rank; ++d) {
    fits = src.size(d) == table.size(d) && (d == rank - 1 || out.size(d) == table.size(d));
  }
  if (!fits) {
    fail<ShapeError>(
        "dot_groups: out is {}, table is {} and src is {}; they must be [{}], [{}, width] and "
        "[rows, width], or all have one more dimension after the first",
        out.shape(), table.shape(), src.shape(), grouping.entries(), grouping.size());
  }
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

void reduce_groups(const View& out, int dim, const Grouping& grouping, const ConstView& src,
                   const ReduceGroupsOptions& options, const Stream& stream) {
  const Checks check{"reduce_groups", stream};
  check.usable({"grouping", grouping.index()});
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
    check_weight_shape(check, {"weights", *options.weights}, out, dim, grouping);
    check_weights(check, {"weights", *options.weights}, src, options.reduce);
  }
  if (options.winners) {
    check_output(check, {"winners", *options.winners}, src, options);
    check_winners(check, {"winners", *options.winners}, {"out", out}, options.reduce);
  }
  if (out.empty() || grouping.entries() == 0) return;

  ReductionPlan plan = plan_reduction(check.op(), out, dim, grouping, src, options);
  plan.options.reduce = reduce;
  plan.conjugate = conjugates(out, src);
  operators_of(stream).reduce(noted(plan), stream);
}

bool detail::try_reduce_bags(const View& out, const ConstView& table, const Bags& bags,
                             const Stream& stream) {
  const Checks check{"embedding_bag", stream};
  check.usable({"table", table});
  check.floating({"table", table});
  check.list({"rows", bags.rows});
  check.list({"offsets", bags.offsets});
  if (bags.weights) {
    check.usable({"weights", *bags.weights});
    check.same_shape({"weights", *bags.weights}, {"rows", bags.rows});
  }
  if (out.empty() || bags.rows.empty()) return false;
  const BagPlan plan = plan_bags(out, table, bags);
  if (!operators_of(stream).try_reduce_bags(plan, stream)) return false;
  profile::note(plan);
  return true;
}

void dot_groups(const View& out, const Grouping& grouping, const ConstView& table,
                const ConstView& src, const ConstView& rows, const Stream& stream) {
  const Checks check{"dot_groups", stream};
  check.usable({"grouping", grouping.index()});
  check_entry_list(check, {"rows", rows}, grouping);
  check.index_dtype({"rows", rows});
  check_output(check, {"out", out}, src, {.rows = rows});
  check.disjoint({"out", out}, {"table", table});
  check.floating({"out", out});
  for (const Named& matrix : {Named{"table", table}, Named{"src", src}}) {
    check.usable(matrix);
    check.same_dtype({"out", out}, matrix);
  }
  check_dot_shapes(out, grouping, table, src);
  if (out.empty() || table.empty()) return zero(out, stream);

  operators_of(stream).dot(noted(plan_dot(out, grouping, table, src, rows)), stream);
}

}  // namespace strew
