// From lengths to offsets, and from offsets to each entry's group.
#include <numeric>

#include "backend/cpu/index/groups.h"
#include "backend/cpu/index/index_reader.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/pages.h"

namespace strew::cpu {
namespace {

// Returns the entries that have a group.
Range check_offsets(const GroupPlan& plan) {
  Range grouped{0, 0};
  const Axis& axis = plan.list.axes[0];
  const IndexReader reader(plan.list, plan.table);
  reader.for_each(axis, {0, axis.extent}, [&](int64_t position, int64_t offset) {
    if (offset < 0 || offset > plan.count) {
      throw IndexError(plan.table.op, 0, offset, position, plan.count + 1);
    }
    if (offset < grouped.end) {
      throw IndexError(plan.table.op, 0, grouped.end, position - 1, offset + 1);
    }
    grouped = {position == 0 ? offset : grouped.begin, offset};
  });
  return grouped;
}

// Of `entries`, which all have a group.
template <typename Label, typename Offset>
void write_labels(const GroupPlan& plan, Range entries) {
  // A short group is written as a whole vector, whose rest the next groups overwrite. So the
  // lengths cost no mispredicted branches.
  constexpr int64_t kAtOnce = 8;
  const View2d offsets = view_of(plan.list, kIndex);
  const auto end_of = [&](int64_t group) -> int64_t { return offsets.at<Offset>(group + 1, 0); };
  int64_t group = 0;
  for (int64_t last = plan.table.bound - 1; group < last;) {
    const int64_t middle = std::midpoint(group, last);
    end_of(middle) > entries.begin ? last = middle : group = middle + 1;
  }
  auto* const labels = static_cast<Label*>(plan.labels.at());
  for (int64_t i = entries.begin; i < entries.end && group < plan.table.bound; ++group) {
    const int64_t end = std::clamp(end_of(group), i, entries.end);
    const auto label = static_cast<Label>(group);
    if (end - i <= kAtOnce && i + kAtOnce <= entries.end) {
      std::fill_n(labels + i, kAtOnce, label);
    } else {
      std::fill(labels + i, labels + end, label);
    }
    i = end;
  }
}

template <typename Label>
void expand(const GroupPlan& plan, const Stream& stream) {
  const Range grouped = check_offsets(plan);
  auto* const labels = static_cast<Label*>(plan.labels.at());
  Member* next = plan.members != nullptr ? plan.members + grouped.size() : nullptr;
  for (const Range rest : {Range{0, grouped.begin}, Range{grouped.end, plan.count}}) {
    std::fill(labels + rest.begin, labels + rest.end, kNoLabel);
    for (int64_t i = rest.begin; i < rest.end && next != nullptr; ++i) {
      *next++ = member(plan.table.bound, i);
    }
  }
  if (grouped.size() == 0) return;

  const double traffic =
      1.0 * grouped.size() * (sizeof(Label) + (plan.members != nullptr ? sizeof(Member) : 0));
  Walk list{{plan.labels}, {}};
  list.axes.push_back({plan.count, {1}});
  const OutputPages output(list, traffic, Writers::Disjoint, stream);
  const bool is_long = plan.list.operands[kIndex].dtype == DType::Int64;
  parallel_for(stream, grouped.size(), traffic + plan.table.bound * kEntryCost, [&](Range range) {
    const Range entries{grouped.begin + range.begin, grouped.begin + range.end};
    is_long ? write_labels<Label, i64>(plan, entries) : write_labels<Label, i32>(plan, entries);
    for (int64_t i = entries.begin; i < entries.end && plan.members != nullptr; ++i) {
      plan.members[i - grouped.begin] = member(labels[i], i);
    }
  });
}

}  // namespace

void group_offsets(const GroupPlan& plan, const Stream& stream) {
  plan.labels.dtype == DType::Int64 ? expand<i64>(plan, stream) : expand<i32>(plan, stream);
}

void Operators::scan(const ScanPlan& plan, const Stream& /*stream*/) {
  const HostKernel kernel("scan_lengths");
  const Axis& axis = plan.list.axes[0];
  const IndexReader reader(plan.list, plan.table);
  int64_t total = plan.offsets[0] = 0;
  reader.for_each(axis, {0, axis.extent}, [&](int64_t position, int64_t length) {
    if (length < 0) reader.reject(length, {0, 0, 0, position});
    plan.offsets[position + 1] = total += std::min<int64_t>(length, kLongestLength);
  });
  if (plan.has_total && total != plan.table.bound) reader.reject(total, {0, 0, 0, axis.extent});
}

}  // namespace strew::cpu
