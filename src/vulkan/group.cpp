#include <utility>

#include "gpu/scatter.h"
#include "vulkan/families.h"
#include "vulkan/index_args.h"
#include "vulkan/strategies.h"

namespace strew::vulkan {
namespace {

using kernels::kUsualThreads;

// The shape of the passes over `members`.
struct Passes {
  Passes(int64_t members, const Limits& limits) {
    // Each subgroup has a counter for each digit, and together they take at most 8 KiB.
    most_bits = std::min(floor_log2(2048 / (kUsualThreads / limits.subgroup)), 8);
    // The counts grow with the stretches, so there are only enough of them to keep the cores busy.
    constexpr int64_t kStretchesPerCore = 16;
    constexpr int64_t kLongestStretch = 64;
    all_tiles = ceil_div(members, int64_t{kUsualThreads} * kernels::kMembersHeld);
    tiles = std::min(ceil_div(all_tiles, kStretchesPerCore * limits.cores), kLongestStretch);
    stretches = ceil_div(all_tiles, tiles);
  }

  /// In a digit.
  int most_bits;
  int64_t all_tiles;
  /// In a stretch.
  int64_t tiles;
  int64_t stretches;
};

kernels::KeyArgs key_args(const gpu::SortPlan& plan, const Queue& queue) {
  return {table_args(plan.table, 0, plan.window, queue), address_of(plan.labels),
          gpu::group_bits(plan.window.size)};
}

int carried_bytes(const gpu::SortPlan& plan) {
  return plan.carries ? plan.lanes.operands[kValues].size() : 0;
}

void group_short(const gpu::SortPlan& plan, Queue& queue) {
  const Steps steps(plan.entry_walk(true));
  const kernels::GroupShortArgs args{key_args(plan, queue), address_of(plan.members),
                                     static_cast<uint32_t>(plan.entries.extent)};
  launch({.name = "group_short",
          .constants = {plan.lanes.operands[kIndex].dtype, carried_bytes(plan)},
          .may_pad = true},
         ceil_div(plan.lanes.count(), kUsualThreads / args.entries), args, &steps, queue);
}

void group_by_digits(const gpu::SortPlan& plan, Member* spare, Queue& queue) {
  const Steps steps(plan.entry_walk(false));
  const Passes shape(steps.count(), queue.limits());
  const int bits = gpu::group_bits(plan.window.size) + floor_log2(ceil_pow2(plan.lanes.count()));
  const int64_t passes = ceil_div(bits, shape.most_bits);
  const int64_t digit_bits = ceil_div(bits, passes);
  kernels::SortArgs args{.keys = key_args(plan, queue),
                         .from = address_of(plan.members),
                         .to = address_of(spare),
                         .counts = address_of(spare + steps.count()),
                         .members = static_cast<uint32_t>(steps.count()),
                         .stretches = static_cast<uint32_t>(shape.stretches),
                         .tiles = static_cast<uint32_t>(shape.tiles),
                         .shift = 0};
  // The passes go to and fro, and the last must end in the plan's members.
  if (passes % 2 == 1) std::swap(args.from, args.to);
  for (int pass = 0; pass < passes; ++pass, args.shift += digit_bits) {
    if (pass == 0) {
      launch(
          {.name = "group_count",
           .constants = {digit_bits, true, plan.lanes.operands[kIndex].dtype, carried_bytes(plan)},
           .may_pad = true},
          shape.stretches, args, &steps, queue);
    } else {
      launch({"group_count", {digit_bits}}, shape.stretches, args, nullptr, queue);
    }
    launch({"group_scan"}, int64_t{1} << digit_bits, args, nullptr, queue);
    launch({"group_place", {digit_bits}}, shape.stretches, args, nullptr, queue);
    std::swap(args.from, args.to);
  }
}

}  // namespace

// A part of the job may have shorter stretches, so this allows for one to a tile.
int64_t sort_bytes(int64_t lists, int64_t entries, const Limits& limits) {
  if (entries <= kUsualThreads) return 0;
  const Passes shape(lists * entries, limits);
  return lists * entries * sizeof(Member) + ((shape.all_tiles + 1) * 4 << shape.most_bits);
}

void sort_entries(const gpu::SortPlan& plan, std::byte* scratch, Queue& queue) {
  if (plan.entries.extent <= kUsualThreads) {
    group_short(plan, queue);
  } else {
    group_by_digits(plan, reinterpret_cast<Member*>(scratch), queue);
  }
}

void group(const GroupPlan& plan, Queue& queue) {
  if (!plan.holds_offsets) {
    gpu::group_index(plan, queue);
    return;
  }
  const Operand offsets = plan.list.operands[kIndex];
  const kernels::GroupOffsetsArgs args{
      table_args(plan.table, 0, queue), address_of(plan.members),
      address_of(plan.labels),          plan.count,
      address_of(offsets.at()),         plan.list.axes[0].stride[kIndex] * offsets.size()};
  launch({"group_offsets", {offsets.dtype}},
         ceil_div(std::max(plan.count, plan.list.count()), kUsualThreads), args, nullptr, queue);
}

}  // namespace strew::vulkan
