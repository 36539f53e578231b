// From lengths to offsets, and from offsets to each entry's group.
#include <numeric>

#include "backend/cpu/index/groups.h"
#include "backend/cpu/kernels/moves.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/pages.h"

namespace strew::cpu {
namespace {

// Returns the entries that have a group.
template <typename Offset>
Range check_offsets(const GroupPlan& plan) {
  const View2d offsets = view_of(plan.list, kIndex);
  const int64_t entries = plan.count;
  int64_t last = 0;
  for (int64_t i = 0, count = plan.list.count(); i < count; ++i) {
    const int64_t offset = offsets.at<Offset>(i, 0);
    if (offset < last || offset > entries) [[unlikely]] {
      const bool is_outside = offset < 0 || offset > entries;
      throw is_outside ? IndexError(plan.table.op, 0, offset, i, entries + 1)
                       : IndexError(plan.table.op, 0, last, i - 1, offset + 1);
    }
    last = offset;
  }
  return {offsets.at<Offset>(0, 0), last};
}

// Of `entries`, which all have a group.
template <typename Label, typename Offset>
void write_labels(const GroupPlan& plan, Range entries) {
  // A group is written in whole vectors, whose rest the next groups overwrite. So short lengths
  // cost no mispredicted branches.
  constexpr int64_t kAtOnce = 32 / sizeof(Label);
  constexpr int64_t kLongGroup = 128;
  const int64_t groups = plan.table.bound;
  const View2d offsets = view_of(plan.list, kIndex);
  const auto end_of = [&](int64_t group) -> int64_t { return offsets.at<Offset>(group + 1, 0); };
  int64_t group = 0;
  for (int64_t last = groups - 1; group < last;) {
    const int64_t middle = std::midpoint(group, last);
    end_of(middle) > entries.begin ? last = middle : group = middle + 1;
  }
  auto* const labels = static_cast<Label*>(plan.labels.at());
  for (int64_t i = entries.begin; i < entries.end && group < groups; ++group) {
    const int64_t end = std::clamp(end_of(group), i, entries.end);
    const auto label = static_cast<Label>(group);
    if (end - i >= kLongGroup) {
      const Label pattern = label;
      move_2d(dense_view(labels + i, sizeof(Label), end - i), broadcast_view(&pattern), {end - i},
              sizeof(Label));
    } else if (end + kAtOnce <= entries.end) {
      do std::fill_n(labels + i, kAtOnce, label);
      while ((i += kAtOnce) < end);
    } else {
      std::fill(labels + i, labels + end, label);
    }
    i = end;
  }
}

template <typename Label, typename Offset>
void expand(const GroupPlan& plan, const Stream& stream) {
  const Range grouped = check_offsets<Offset>(plan);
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
  parallel_for(stream, grouped.size(), traffic + plan.table.bound * kEntryCost, [&](Range range) {
    const Range entries{grouped.begin + range.begin, grouped.begin + range.end};
    write_labels<Label, Offset>(plan, entries);
    for (int64_t i = entries.begin; i < entries.end && plan.members != nullptr; ++i) {
      plan.members[i - grouped.begin] = member(labels[i], i);
    }
  });
}

template <typename Length>
void sum_lengths(const ScanPlan& plan) {
  const View2d lengths = view_of(plan.list, kIndex);
  const int64_t count = plan.list.count();
  const TableAxis& table = plan.table;
  int64_t* const offsets = plan.offsets;
  int64_t total = offsets[0] = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t length = lengths.at<Length>(i, 0);
    if (length < 0) throw IndexError(table.op, table.dim, length, i, table.bound);
    offsets[i + 1] = total += std::min<int64_t>(length, kLongestLength);
  }
  if (plan.has_total && total != table.bound) {
    throw IndexError(table.op, table.dim, total, count, table.bound);
  }
}

}  // namespace

void group_offsets(const GroupPlan& plan, const Stream& stream) {
  visit_index(plan.labels.dtype, [&]<typename Label> {
    visit_index(plan.list.operands[kIndex].dtype,
                [&]<typename Offset> { expand<Label, Offset>(plan, stream); });
  });
}

void Operators::scan(const ScanPlan& plan, const Stream& /*stream*/) {
  const HostKernel kernel("scan_lengths");
  visit_index(plan.list.operands[kIndex].dtype, [&]<typename T> { sum_lengths<T>(plan); });
}

}  // namespace strew::cpu
