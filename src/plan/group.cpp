#include "plan/group.h"

namespace strew {
namespace {

EntryList list_of(const std::optional<ConstView>& view) {
  return view ? EntryList{Operand(*view), stride_of(*view, 0)} : EntryList{};
}

}  // namespace

GroupPlan plan_groups(const char* op, const ConstView& list, bool holds_offsets, int64_t size,
                      std::optional<int64_t> padding, const View& members) {
  Walk walk;
  walk.operands[kIndex] = Operand(list);
  walk.axes.push_back({list.count(), {0, stride_of(list, 0), 0, 1}});
  return {walk,
          holds_offsets,
          {size, 0, op, 0},
          padding,
          static_cast<Member*>(members.data()),
          members.count()};
}

ReductionPlan plan_reduction(const char* op, const View& out, int dim, const ConstView& members,
                             const ConstView& src, const GroupOptions& options) {
  const auto winner_stride = [&](int d) {
    return options.winners ? stride_of(*options.winners, d) : 0;
  };
  ReductionPlan plan{};
  plan.lanes.operands = {Operand(src), Operand(), Operand(out),
                         options.winners ? Operand(*options.winners) : Operand()};
  for (int d = out.rank(); d-- > 0;) {
    if (d == dim) continue;
    plan.lanes.add({out.size(d), {stride_of(src, d), 0, stride_of(out, d), winner_stride(d)}});
  }
  plan.lanes.simplify();
  plan.entries = {members.count(), {stride_of(src, dim)}};
  plan.table = {out.size(dim), stride_of(out, dim), op, dim};
  plan.options = {options.reduce, options.include_self, true};
  plan.members = static_cast<const Member*>(members.data());
  plan.rows = list_of(options.rows);
  plan.source = {src.size(dim), 0, op, dim};
  plan.weights = list_of(options.weights);
  plan.winner_stride = winner_stride(dim);
  return plan;
}

}  // namespace strew
