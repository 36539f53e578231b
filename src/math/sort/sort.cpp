#include "math/kernels/sort.h"

#include "backend/vulkan/passes.h"
#include "math/families.h"

namespace strew::math {
namespace {

using kernels::kInPositions;
using kernels::kOutPositions;
using kernels::kThreads;

constexpr int64_t kKeys = 1 << kernels::kKeysLog2;
// A part shrinks to an eighth or less, so selection ends in few launches.
constexpr int64_t kMostSelected = kThreads;
// Bounds the scratch of a radix sort, unless one lane is longer.
constexpr int64_t kMostMembers = 1 << 26;

struct Sort {
  Walk lanes;
  Axis entries;
  int64_t kept;
  bool descends;

  DType type() const { return lanes.operands[kInput].dtype; }
  void set_pitches(i64* pitches) const {
    for (int k = 0; k < kOperands; ++k) pitches[k] = entries.stride[k] * lanes.operands[k].size();
  }
};

void launch_lanes(const Sort& job, int64_t part_size, int64_t room, bool selects, Queue& queue) {
  const int64_t parts = ceil_div(job.entries.extent, part_size);
  kernels::SortLanesArgs args{.pitch = {},
                              .extent = static_cast<u32>(job.entries.extent),
                              .parts = static_cast<u32>(parts),
                              .part_size = static_cast<u32>(part_size),
                              .kept = static_cast<u32>(job.kept),
                              .room_log2 = static_cast<u32>(floor_log2(room)),
                              .descends = job.descends,
                              .has_positions = job.lanes.operands[kInPositions].address != 0};
  job.set_pitches(args.pitch);
  const int64_t threads = std::max<int64_t>(kThreads, room / kKeys);
  const Grid grid{.blocks = selects ? job.lanes.count() * parts
                                    : ceil_div(job.lanes.count(), threads * kKeys / room),
                  .threads = static_cast<int>(threads),
                  .depth = 8 * kKeys + 2 * part_size / threads};
  queue.launch({kernels::SortLanes{.type = job.type(), .selects = selects}, grid, args,
                unranked(job.lanes, job.entries)});
}

// The most entries that a workgroup sorts: each has a key and a position in shared memory.
int64_t room_for(DType type, const gpu::Limits& limits) {
  const int64_t fitting = (limits.shared_bytes - 16) / (size_of(type) / 4 * 4 + 4);
  return std::min(floor_pow2(fitting), limits.threads * kKeys);
}

void sort_lanes(const Sort& job, Queue& queue);

// Each part leaves its first entries in order, so those stay stable among the candidates.
void select(const Sort& job, Queue& queue) {
  const int64_t extent = job.entries.extent;
  const int64_t lanes = job.lanes.count();
  // `kept` threads' entries must fit, and a thread has fewer if that helps to fill the device.
  const int64_t most = std::min<int64_t>(kThreads * kKeys / job.kept, 128);
  const int64_t part_size =
      kThreads * std::clamp(lanes * extent / kBusyThreads, std::min(most, 4 * kKeys), most);
  const int64_t parts = ceil_div(extent, part_size);
  if (parts == 1) return launch_lanes(job, part_size, kThreads, true, queue);

  const int64_t room = parts * job.kept;
  const Scratch scratch = queue.scratch(lanes * room * (8 + size_of(job.type())));
  Sort first = job;
  Sort next = job;
  first.lanes.operands[kOutPositions] =
      next.lanes.operands[kInPositions] = {scratch.data(), DType::Int64};
  first.lanes.operands[kOut] =
      next.lanes.operands[kInput] = {scratch.data<i64>() + lanes * room, job.type()};
  const auto hand_over = [](Axis& from, Axis& to, int64_t stride) {
    from.stride[kOut] = from.stride[kOutPositions] = to.stride[kInput] = to.stride[kInPositions] =
        stride;
  };
  hand_over(first.entries, next.entries, 1);
  for (int64_t d = 0, stride = room; d < job.lanes.axes.size();
       stride *= job.lanes.axes[d++].extent) {
    hand_over(first.lanes.axes[d], next.lanes.axes[d], stride);
  }
  launch_lanes(first, part_size, kThreads, true, queue);
  next.entries.extent = room - job.kept + std::min(job.kept, extent - (parts - 1) * part_size);
  sort_lanes(next, queue);
}

void sort_by_digits(const Sort& job, Queue& queue) {
  const int64_t count = job.lanes.count() * job.entries.extent;
  const vulkan::Passes passes(count, queue.limits());
  const Scratch scratch = queue.scratch(2 * count * sizeof(Member) + passes.count_bytes());
  auto* const lists = scratch.data<Member>();
  kernels::SortKeysArgs args{
      .pitch = {},
      .members = lists,
      .lane = {{}, gpu::multiplier_for(job.entries.extent, 32), floor_log2(job.entries.extent - 1)},
      .extent = static_cast<u32>(job.entries.extent),
      .count = static_cast<u32>(count),
      .kept = static_cast<u32>(job.kept),
      .descends = job.descends};
  job.set_pitches(args.pitch);
  const auto run = [&](kernels::KeyStage stage, int bits) {
    queue.launch({kernels::SortKeys{.type = job.type(), .stage = stage},
                  {.blocks = ceil_div(count, kThreads), .depth = 2},
                  args,
                  unranked(job.lanes, job.entries)});
    if (bits == 0) return;
    args.members = passes.run(args.members, args.members == lists ? lists + count : lists,
                              reinterpret_cast<u32*>(lists + 2 * count), bits, nullptr, queue);
  };
  using enum kernels::KeyStage;
  const int bits = 8 * size_of(job.type());
  run(LowKeys, std::min(bits, 32));
  if (bits > 32) run(HighKeys, 32);
  if (job.lanes.count() > 1) run(LaneKeys, floor_log2(job.lanes.count() - 1) + 1);
  run(Deliver, 0);
}

void sort_lanes(const Sort& job, Queue& queue) {
  const int64_t extent = job.entries.extent;
  const int64_t room = std::max(ceil_pow2(extent), kKeys);
  // Selecting sorts twice, so it pays only where that leaves most entries out.
  if (job.kept <= kMostSelected && extent > 4 * std::max<int64_t>(kThreads / 2, job.kept))
    return select(job, queue);
  if (room <= room_for(job.type(), queue.limits()))
    return launch_lanes(job, extent, room, false, queue);
  for_each_piece(job.lanes, std::max<int64_t>(kMostMembers / extent, 1), [&](const Walk& some) {
    sort_by_digits({some, job.entries, job.kept, job.descends}, queue);
  });
}

}  // namespace

void sort(const View& values, const View& positions, const ConstView& x, int dim, bool descends,
          Queue& queue) {
  if (extent_of(x, dim) > queue.strategies().tuning.most_steps) {
    fail<UnsupportedError>("a sort of {} elements is beyond strew's limit of 2^30", x.size(dim));
  }
  const auto [lanes, entries] = lanes_along(dim, x.shape(), {&values, &x, &positions});
  gpu::for_each_launch(lanes, queue, [&, &along = entries](const Walk& some) {
    sort_lanes({some, along, extent_of(values, dim), descends}, queue);
  });
}

void search(const View& out, const ConstView& sorted, const ConstView& values, bool counts_equals,
            Queue& queue) {
  const int last = sorted.rank() - 1;
  if (sorted.size(last) > INT32_MAX) {
    fail<UnsupportedError>("a search among {} elements is beyond strew's limit", sorted.size(last));
  }
  Extents shape(sorted.shape());
  shape[last] = 1;
  const ConstView rows(sorted.data(), sorted.dtype(), Layout(shape.ints(), sorted.strides()));
  Walk walk = walk_over(out.shape(), {&out, &values, &rows});
  walk.simplify();
  const kernels::SearchArgs args{sorted.stride(last) * size_of(sorted.dtype()),
                                 static_cast<u32>(sorted.size(last)), counts_equals};
  gpu::for_each_launch(walk, queue, [&](const Walk& some) {
    Grid grid = gpu::grid_for(some, 1);
    grid.depth = floor_log2(args.extent | 1) + 2;
    queue.launch(Launch(kernels::Search{values.dtype(), out.dtype()}, grid, args,
                        {some, {sorted.size(last), {0, 0, sorted.stride(last)}}})
                     .touching(footprint_of({&out}, {&sorted, &values})));
  });
}

}  // namespace strew::math
