// `take` and `put`, which are a gather and a scatter once their indices are one list.
#include "plan/subscripts.h"

#include "ops/checks.h"
#include "ops/conjugate.h"
#include "plan/broadcast.h"
#include "plan/overlap.h"

namespace strew {
namespace {

using detail::Selection;
using detail::Subscripts;

void for_each_index(const Subscripts& subscripts, const auto& visit) {
  for (const std::optional<ConstView>& index : subscripts.indices) {
    if (index) visit(Named{"index", *index});
  }
}

Selection select(const Checks& check, const Subscripts& subscripts, const Layout& array) {
  for_each_index(subscripts, [&](Named index) {
    check.usable(index);
    check.index_dtype(index);
  });
  return {subscripts, array};
}

// Calls `run` with the plan. Unless `may_follow`, the indices are first made offsets in scratch.
void with_plan(const IndexedLine& line, const Selection& selection, const ConstView& values,
               bool may_follow, const Stream& stream, const auto& run) {
  if (may_follow) return run(line.plan_direct(values));
  const Temporary offsets(line.offset_dtype(), selection.entries, stream);
  for (int pass = 0; pass < line.passes(); ++pass) {
    operators_of(stream).ravel(noted(line.plan_ravel(pass, offsets)), stream);
  }
  run(line.plan_raveled(values, offsets));
}

// The shape of `src`, expanded along the entries alone.
Layout layout_for_listing(const Layout& src, const Selection& selection) {
  Extents shape(selection.layout.shape());
  for (int d = 0; d < shape.size(); ++d) {
    if (!selection.is_indexed(d) && broadcast_stride(src, d, shape.size()) == 0) shape[d] = 1;
  }
  return Layout(shape.ints());
}

}  // namespace

void detail::take(const View& out, const ConstView& x, const Subscripts& subscripts,
                  const Stream& stream) {
  const Checks check{subscripts.op, stream};
  check.usable({"out", out});
  check.usable({"x", x});
  check.same_dtype({"out", out}, {"x", x});
  const Selection selection = select(check, subscripts, x);
  if (out.shape() != selection.layout.shape()) {
    fail<ShapeError>("{}: out is {}; it must have the shape of the selection, {}", check.op(),
                     out.shape(), selection.layout.shape());
  }
  check.no_self_overlap({"out", out});
  check.disjoint({"out", out}, {"x", x});
  for_each_index(subscripts, [&](Named index) { check.disjoint({"out", out}, index); });
  if (out.empty()) return;

  const IndexedLine line(subscripts, selection, x);
  with_plan(line, selection, out, line.sole_index() != nullptr, stream,
            [&](const IndexPlan& plan) { operators_of(stream).gather(noted(plan), stream); });
  match_conjugation(out, x, stream);
}

void detail::put(const View& out, const Subscripts& subscripts, const ConstView* src,
                 const Scalar& number, const ScatterOptions& options, const Stream& stream) {
  const Checks check{subscripts.op, stream};
  check.usable({"out", out});
  const Selection selection = select(check, subscripts, out);
  const Layout& entries = selection.entries;
  check.no_self_overlap({"out", out});
  if (options.skip_padding) fail<ValueError>("{}: -1 wraps, so it cannot be padding", check.op());
  ScatterPlan plan{{}, options};
  plan.promises_order = false;
  plan.options.reduce = check.reduction(out, options.reduce);
  if (src != nullptr) {
    check.usable({"src", *src});
    check.same_dtype({"out", out}, {"src", *src});
    check.broadcasts({"src", *src}, "the selection", selection.layout);
  } else {
    plan.constant = check.element("src", number, {"out", out});
  }
  if (selection.layout.empty()) return;

  ConstView values =
      src != nullptr ? *src : ConstView(nullptr, out.dtype(), {}, out.device(), out.is_conjugate());
  std::optional<Temporary> listed;
  if (src != nullptr && (overlaps(out, values) || !lists_entries(values, entries, selection.first,
                                                                 selection.layout.rank()))) {
    const View& held = listed.emplace(out.dtype(), layout_for_listing(values, selection), stream);
    operators_of(stream).copy(noted(plan_copy(walk_of(held, values))), stream);
    values = ConstView(held.data(), held.dtype(), held, held.device(), values.is_conjugate());
  }
  plan.conjugate = conjugates(out, values);

  const IndexedLine line(subscripts, selection, out);
  const ConstView* index = line.sole_index();
  plan.has_own_bound = subscripts.is_flat ? out.rank() <= 1 : index != nullptr;
  const bool may_follow = index != nullptr && !overlaps(out, *index) &&
                          lists_entries(*index, entries, 0, entries.rank());
  with_plan(line, selection, values, may_follow, stream, [&](const IndexPlan& located) {
    static_cast<IndexPlan&>(plan) = located;
    if (plan.table.has_gaps && plan.is_staged() && entries.count() > kChunk) {
      fail<UnsupportedError>(
          "{}: this reduction takes at most 2^25 entries where the indexed dimensions do not lie "
          "together in memory",
          check.op());
    }
    operators_of(stream).scatter(noted(plan), {}, stream);
  });
}

void take(const View& out, const ConstView& x, Indices indices, const Stream& stream) {
  detail::take(out, x, {"take", indices}, stream);
}

void put(const View& out, Indices indices, const ConstView& src, const ScatterOptions& options,
         const Stream& stream) {
  detail::put(out, {"put", indices}, &src, 0, options, stream);
}

void put(const View& out, Indices indices, const Scalar& src, const ScatterOptions& options,
         const Stream& stream) {
  detail::put(out, {"put", indices}, nullptr, src, options, stream);
}

}  // namespace strew
