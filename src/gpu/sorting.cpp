#include "gpu/sorting.h"

#include "core/arithmetic.h"

namespace strew::gpu {
namespace {

// The members of the level above one of `count`.
int64_t terms_above(int64_t count) { return count >= 2 * kPiece ? count / kPiece : 0; }

// So that a piece of the walk holds all the lanes that share an index.
Walk sharing_axes_first(Walk lanes) {
  const auto axes = lanes.axes;
  lanes.axes.truncate(0);
  for (const bool shares : {true, false}) {
    for (const Axis& axis : axes) {
      if ((axis.stride[kIndex] == 0) == shares) lanes.axes.push_back(axis);
    }
  }
  return lanes;
}

SortPlan sort_of(const ScatterPlan& part, Window window, Member* members) {
  SortPlan sort{part, window};
  sort.lanes.drop_repeats(kIndex);
  // A lone value would cost a whole sector to fetch from its position.
  sort.carries = !part.constant && sort.lanes.count() == part.lanes.count() &&
                 part.lanes.operands[kValues].size() <= 4;
  sort.members = members;
  return sort;
}

ReductionPlan reduction_of(const ScatterPlan& part, const SortPlan& sort) {
  ReductionPlan reduction{part, sort.members, UINT32_MAX >> (32 - group_bits(sort.window.size))};
  reduction.table.bound = sort.window.size;
  Walk& lanes = reduction.lanes;
  lanes.operands[kIndex] = lanes.operands[kWinners] = {};
  lanes.pack(kIndex, kIndex);
  for (Axis& axis : lanes.axes) axis.stride[kWinners] = 0;
  lanes.simplify();
  return reduction;
}

// Eight totals and their winners already take a good part of a thread's registers.
int pack_width(const ReductionPlan& plan, Walk slab) {
  constexpr int kWidest = 8;
  slab.axes[0].stride[kWinners] = 0;
  if (plan.constant) {
    slab.operands[kValues] = slab.operands[kTable];
    slab.axes[0].stride[kValues] = 1;
  }
  return std::min(kWidest, slab.widest_vector({kValues, kTable},
                                              plan.table.stride | plan.entries.stride[kValues]));
}

}  // namespace

int group_bits(int64_t groups) { return floor_log2(std::max<int64_t>(groups, 1)) + 1; }

Walk SortPlan::entry_walk(bool lane_after_lane) const {
  Walk walk = lanes;
  walk.operands[kLane] = {};
  walk.pack(kLane, kIndex);
  Axis along = entries;
  if (!carries) {
    walk.operands[kEntry] = {};
    for (Axis& axis : walk.axes) axis.stride[kEntry] = 0;
    along.stride[kEntry] = 1;
  }
  walk.axes.insert(lane_after_lane ? 0 : walk.place_of(along), along);
  walk.merge();
  return walk;
}

SortPlan plan_sort(const GroupPlan& plan) {
  SortPlan sort{{plan.list, plan.list.axes[0], plan.table}, {0, plan.table.bound}};
  sort.lanes.axes[0] = kUnitAxis;
  sort.members = plan.members;
  sort.labels = plan.labels;
  return sort;
}

Batch::Batch(const ScatterPlan& plan)
    : entries(std::min(plan.entries.extent, kChunk)),
      lists(std::min({plan.index_lanes(), kChunk / entries,
                      int64_t{1} << (32 - group_bits(std::min(plan.table.bound, kMostGroups)))})),
      member_bytes(round_up(lists * entries * sizeof(Member), kWidestWord)) {}

void for_each_batch(const ScatterPlan& plan, Window window, Member* members,
                    const std::function<void(const SortPlan&, const ReductionPlan&, Feed)>& visit) {
  const int64_t most_lanes = plan.lanes.count() / plan.index_lanes() * Batch(plan).lists;
  ScatterPlan part = plan;
  for_each_piece(sharing_axes_first(plan.lanes), most_lanes, [&](const Walk& lanes) {
    for (int64_t group = 0; group < window.size; group += kMostGroups) {
      for (int64_t entry = 0; entry < plan.entries.extent; entry += kChunk) {
        part.lanes = lanes;
        part.lanes.advance(advanced({0, 0, group * plan.table.stride}, plan.entries, entry));
        part.entries.extent = std::min(kChunk, plan.entries.extent - entry);
        const int64_t groups = std::min<int64_t>(kMostGroups, window.size - group);
        const SortPlan sort = sort_of(part, {window.start + group, groups}, members);
        visit(sort, reduction_of(part, sort),
              part.constant ? Feed::Constant : (sort.carries ? Feed::Carried : Feed::Rows));
      }
    }
  });
}

Levels::Levels(const ScatterPlan& plan, int64_t lists, int64_t entries, bool has_winners)
    : Levels(total_size(plan) * (has_winners ? 2 : 1), plan.lanes.count(), lists, entries) {}

Levels::Levels(int bytes_per_total, int64_t all_lanes, int64_t lists, int64_t entries)
    : total_bytes(bytes_per_total), lists_(lists), entries_(entries) {
  // The least lets a slab do enough work to hide its launches. The most leaves room for staging.
  constexpr int64_t kLeast = 16 << 20;
  constexpr int64_t kMost = 320 << 20;
  constexpr int64_t kBytesPerEntry = 20;
  int64_t terms = 0;
  for (int64_t count = entries; count > 0; terms += count) count = terms_above(count);
  const int64_t room =
      std::max(std::clamp(lists * entries * kBytesPerEntry, kLeast, kMost), terms * total_bytes);
  const int64_t fit = room / (std::max<int64_t>(terms, 1) * total_bytes);
  lanes = all_lanes <= fit ? all_lanes : floor_pow2(fit);
  member_bytes = round_up(lists * terms * sizeof(Member), kWidestWord);
  bytes = member_bytes + (all_lanes <= fit ? lanes * terms * total_bytes : room);
}

void Levels::for_each(const Member* members, int64_t width, std::byte* scratch,
                      const std::function<void(const Level&, const Level&)>& visit) const {
  Level level{members, nullptr, entries_};
  for (int64_t used = 0; level.count > 0; used += level.count) {
    const Level next{reinterpret_cast<Member*>(scratch) + lists_ * used,
                     scratch + member_bytes + used * width * total_bytes, terms_above(level.count)};
    visit(level, next);
    level = next;
  }
}

ReductionSlab::ReductionSlab(const ReductionPlan& plan, const Walk& lanes, int widest)
    : width(std::min(pack_width(plan, lanes), widest)),
      winner_stride(lanes.axes[0].stride[kWinners]),
      packs(lanes) {
  packs.vectorise(width);
  packs.merge();
}

// Spans shrink only while all threads can still run at once. A short span in a long group mostly
// has nothing to do, and must not keep a thread with work waiting.
int64_t span_for(int64_t packs, int64_t members, int multiprocessors) {
  constexpr int64_t kResidentThreads = 1024;
  constexpr int64_t kShortestSpan = 4;
  const int64_t share = packs * members / (multiprocessors * kResidentThreads);
  return std::clamp<int64_t>(share + 1, kShortestSpan, kPiece);
}

DType element_type(const ScatterPlan& plan, int k) {
  const Operand& operand = plan.lanes.operands[k];
  return plan.moves_words() ? bits_dtype(operand.size()) : operand.dtype;
}

int total_size(const ScatterPlan& plan) { return std::max(size_of(wide_dtype(plan.dtype())), 4); }

}  // namespace strew::gpu
