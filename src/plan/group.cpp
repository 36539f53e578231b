#include "plan/group.h"

#include "core/fail.h"

namespace strew {
namespace {

Walk walk_along(const ConstView& list) {
  Walk walk;
  walk.operands[kIndex] = Operand(list);
  walk.axes.push_back({list.count(), {0, stride_of(list, 0), 0, 1}});
  return walk;
}

}  // namespace

Groups groups_of(const Grouping& grouping) {
  static_assert(kNoLabel == kPadding);
  return {static_cast<const Member*>(detail::GroupingAccess::members(grouping).data()),
          static_cast<const i32*>(grouping.index().data()), grouping.entries(), grouping.size()};
}

GroupPlan plan_groups(const ConstView& list, bool holds_offsets, int64_t size,
                      std::optional<int64_t> padding, const detail::GroupingMemory& memory) {
  return {walk_along(list),
          holds_offsets,
          {size, 0, holds_offsets ? kOffsetsOp : "Grouping", 0, padding},
          static_cast<Member*>(memory.members.data()),
          Operand(memory.index),
          memory.index.count()};
}

ScanPlan plan_scan(const char* op, const View& offsets, const ConstView& lengths,
                   std::optional<int64_t> total) {
  return {walk_along(lengths),
          {total.value_or(0), 0, op, kLengthsDim},
          total.has_value(),
          static_cast<int64_t*>(offsets.data())};
}

ReductionPlan plan_reduction(const char* op, const View& out, int dim, const Grouping& grouping,
                             const ConstView& src, const ReduceGroupsOptions& options) {
  const auto winner_stride = [&](int d) {
    return options.winners ? stride_of(*options.winners, d) : 0;
  };
  const bool weighs_lanes = options.weights && options.weights->rank() > 1;
  const auto weight_stride = [&](int d) {
    return weighs_lanes ? stride_of(*options.weights, d) : 0;
  };
  ReductionPlan plan{};
  plan.lanes.operands = {Operand(src), Operand(), Operand(out),
                         options.winners ? Operand(*options.winners) : Operand()};
  for (int d = out.rank(); d-- > 0;) {
    if (d == dim) continue;
    plan.lanes.add(
        {out.size(d), {stride_of(src, d), weight_stride(d), stride_of(out, d), winner_stride(d)}});
  }
  plan.lanes.simplify();
  plan.entries = {grouping.entries(), {stride_of(src, dim)}};
  plan.table = {out.size(dim), stride_of(out, dim), op, dim};
  plan.options = {options.reduce, options.include_self, true};
  plan.members = groups_of(grouping).members;
  plan.rows = EntryList::of(options.rows);
  plan.source = {src.size(dim), 0, op, dim};
  plan.weights = EntryList::of(options.weights);
  if (weighs_lanes) plan.weights.stride = weight_stride(dim);
  plan.winner_stride = winner_stride(dim);
  return plan;
}

BagPlan plan_bags(const View& out, const ConstView& table, const detail::Bags& bags) {
  Walk columns;
  columns.operands = {Operand(table), Operand(), Operand(out)};
  columns.axes.push_back({out.size(1), {stride_of(table, 1), 0, 1}});
  return {.columns = columns,
          .bags = out.size(0),
          .entries = bags.rows.count(),
          .reduce = bags.reduce,
          .rows = EntryList::of(bags.rows),
          .source = {table.size(0), stride_of(table, 0), "embedding_bag", 0, bags.padding},
          .offsets = EntryList::of(bags.offsets),
          .has_last_offset = bags.offsets.count() > out.size(0),
          .weights = EntryList::of(bags.weights),
          .labels = bags.labels.data(),
          .sizes = bags.sizes.data(),
          .winners = bags.winners.data()};
}

DotPlan plan_dot(const View& out, const Grouping& grouping, const ConstView& table,
                 const ConstView& src, const ConstView& rows) {
  Walk columns;
  columns.operands = {Operand(src), Operand(), Operand(table)};
  const int last = table.rank() - 1;
  columns.axes.push_back({table.size(last), {stride_of(src, last), 0, stride_of(table, last)}});
  const Axis heads{table.size(1), {stride_of(src, 1), stride_of(out, 1), stride_of(table, 1)}};
  return {.columns = columns,
          .heads = last == 1 ? kUnitAxis : heads,
          .groups = groups_of(grouping),
          .table_stride = stride_of(table, 0),
          .rows = EntryList::of(rows),
          .source = {src.size(0), stride_of(src, 0), "dot_groups", 0},
          .out = EntryList::of(out)};
}

}  // namespace strew
