#include <utility>

#include "backend/vulkan/strategies.h"

namespace strew::vulkan {
namespace {

using kernels::kThreads;

// The shape of the passes over `members`.
struct Passes {
  Passes(int64_t members, const Limits& limits) {
    // Each subgroup has a counter for each digit, and together they take at most 8 KiB.
    most_bits = std::min(floor_log2(2048 / (kThreads / limits.warp)), 8);
    // The counts grow with the stretches, so there are only enough of them to keep the cores busy.
    constexpr int64_t kStretchesPerMultiprocessor = 16;
    constexpr int64_t kLongestStretch = 64;
    all_tiles = ceil_div(members, int64_t{kThreads} * kernels::kMembersHeld);
    tiles = std::min(ceil_div(all_tiles, kStretchesPerMultiprocessor * limits.multiprocessors),
                     kLongestStretch);
    stretches = ceil_div(all_tiles, tiles);
  }

  /// In a digit.
  int most_bits;
  int64_t all_tiles;
  /// In a stretch.
  int64_t tiles;
  int64_t stretches;
};

// The work grows with the square of a list's length, so a long one must be nearly alone.
bool is_short(const gpu::SortPlan& plan, const Limits& limits) {
  // A multiprocessor makes so many comparisons in the time that a few launches take.
  constexpr int64_t kComparisons = 3 << 17;
  const int64_t entries = plan.entries.extent;
  return entries <= kThreads ||
         plan.lanes.count() * entries <= kComparisons * limits.multiprocessors / entries;
}

void group_short(const gpu::SortPlan& plan, Queue& queue) {
  const kernels::GroupShort kernel{.index_type = plan.lanes.operands[kIndex].dtype,
                                   .carried_bytes = plan.carried_bytes()};
  const auto entries = static_cast<u32>(plan.entries.extent);
  const int64_t members = plan.lanes.count() * entries;
  // Each workgroup reads whole lists, so teams grow only until every multiprocessor has a few.
  constexpr int64_t kBusyThreads = int64_t{4} * kThreads;
  constexpr int64_t kKeysPerThread = 32;
  const int64_t idle = kBusyThreads * queue.limits().multiprocessors / members;
  const int64_t most = std::clamp<int64_t>(entries / kKeysPerThread, 1, queue.limits().warp);
  const int team_log2 = floor_log2(std::clamp<int64_t>(idle, 1, most));
  const Grid grid{.blocks = ceil_div(members, kThreads >> team_log2),
                  .depth = 2 * ceil_div(entries, kThreads) + 2};
  queue.launch({kernel,
                grid,
                {plan.key_args(queue), plan.members, entries, static_cast<u32>(team_log2)},
                {plan.entry_walk(true)}});
}

void group_by_digits(const gpu::SortPlan& plan, Member* spare, Queue& queue) {
  const Walk walk = plan.entry_walk(false);
  const Passes shape(walk.count(), queue.limits());
  const int bits = plan.key_bits(plan.lanes.count());
  const int64_t passes = ceil_div(bits, shape.most_bits);
  const int64_t digit_bits = ceil_div(bits, passes);
  kernels::SortArgs args{.keys = plan.key_args(queue),
                         .from = plan.members,
                         .to = spare,
                         .counts = reinterpret_cast<u32*>(spare + walk.count()),
                         .members = static_cast<u32>(walk.count()),
                         .stretches = static_cast<u32>(shape.stretches),
                         .tiles = static_cast<u32>(shape.tiles),
                         .shift = 0};
  // The passes go to and fro, and the last must end in the plan's members.
  if (passes % 2 == 1) std::swap(args.from, args.to);
  const Grid grid{.blocks = shape.stretches, .depth = shape.tiles * kernels::kMembersHeld};
  for (int pass = 0; pass < passes; ++pass, args.shift += digit_bits) {
    const bool is_first = pass == 0;
    const kernels::GroupCount count{
        .digit_bits = digit_bits,
        .first_pass = is_first,
        .index_type = is_first ? plan.lanes.operands[kIndex].dtype : DType::Bits8,
        .carried_bytes = is_first ? plan.carried_bytes() : 0};
    is_first ? queue.launch({count, grid, args, {walk}}) : queue.launch({count, grid, args});
    queue.launch({kernels::GroupScan{}, {int64_t{1} << digit_bits}, args});
    queue.launch({kernels::GroupPlace{.digit_bits = digit_bits}, grid, args});
    std::swap(args.from, args.to);
  }
}

}  // namespace

// A part of the job may have shorter stretches, so this allows for one to a tile.
int64_t Strategies::sort_bytes(int64_t lists, int64_t entries, const Limits& limits) const {
  if (entries <= kThreads) return 0;
  const Passes shape(lists * entries, limits);
  return lists * entries * sizeof(Member) + ((shape.all_tiles + 1) * 4 << shape.most_bits);
}

void Strategies::sort(const gpu::SortPlan& plan, std::byte* scratch, Queue& queue) const {
  if (is_short(plan, queue.limits())) {
    group_short(plan, queue);
  } else {
    group_by_digits(plan, reinterpret_cast<Member*>(scratch), queue);
  }
}

}  // namespace strew::vulkan
