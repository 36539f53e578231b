#include "math/reduce/states.h"
#include "math/teams.h"

namespace strew::math {
namespace {

using kernels::kCarries;

// The tiles that a team takes before three launches would be quicker.
constexpr int64_t kTilesOfALaunch = 16;

struct Scan {
  Fold fold;
  DType type;
  Variant variant;
  Walk lanes;
  Axis entries;
  // Of states that are scanned in place.
  int64_t tally_distance = 0;
};

// The elements in a pack. The two sides must be dense, and lie alike within their words.
int pack_count(const Scan& job) {
  const Operand in = job.lanes.operands[kInput];
  const int count = kWidestWord / in.size();
  const bool lie_alike = gpu::access_of(kInput, kOut, count, job.entries, job.lanes, 0) ==
                         strew::kernels::Access::Aligned;
  const bool is_dense = job.entries.stride[kOut] == 1 && job.entries.extent >= 4 * count;
  return is_dense && lie_alike && !is_opaque(in.dtype) ? count : 1;
}

void scan_lanes(const Scan& job, const Footprint* footprint, Queue& queue) {
  const int64_t lanes = job.lanes.count();
  const int64_t lane_stride = std::abs(job.lanes.axes[0].stride[kInput]);
  const bool across = lane_stride != 0 && lane_stride < std::abs(job.entries.stride[kInput]);
  const int count = pack_count(job);
  const bool ragged = !gpu::stays_aligned(job.lanes, kInput, count);
  // A thread takes a whole sector of a row.
  const int unroll = count > 1 ? 2 : (across ? 8 : 4);
  const int64_t threads = ceil_div(job.entries.extent + (ragged ? count - 1 : 0), count * unroll);
  const Teams teams =
      teams_for(lanes, across ? std::min(threads, ceil_div(kBusyThreads, lanes)) : threads,
                across ? kThreadsOfARun : 1);
  const int64_t tiles = ceil_div(threads, teams.members);
  // More parts cost a second reading, so they are only for a device that would be mostly idle.
  const bool is_idle = tiles > kTilesOfALaunch && lanes * teams.members < kBusyThreads / 8;
  const int64_t wanted = is_idle ? ceil_div(4 * kBusyThreads, lanes * teams.members) : 1;
  const int64_t part_tiles = std::min(ceil_div(tiles, wanted), kMostThreadSteps / 4);
  const int64_t parts = ceil_div(tiles, part_tiles);

  const States totals(job.fold, job.type, parts > 1 ? parts * lanes : 0, queue);
  Walk walk = job.lanes;
  walk.operands[kCarries] = totals.first();
  for (int64_t stride = parts; Axis & axis : walk.axes) {
    axis.stride[kCarries] = parts > 1 ? std::exchange(stride, stride * axis.extent) : 0;
  }
  kernels::ScanLanesArgs args{
      .team = teams.shape(),
      .parts = static_cast<u32>(parts),
      .part_tiles = static_cast<u32>(part_tiles),
      .extent = static_cast<u32>(job.entries.extent),
      .has_second = walk.operands[kernels::kSecondOut].address != 0,
      .pitch = {},
      .tally_distance = parts > 1 ? totals.tally_distance() : job.tally_distance};
  for (int k = 0; k < kOperands; ++k) {
    args.pitch[k] = (k == kCarries ? 1 : job.entries.stride[k]) * walk.operands[k].size();
  }
  kernels::ScanLanes kernel{.fold = {.fold = job.fold,
                                     .type = job.type,
                                     .in_type = walk.operands[kInput].dtype,
                                     .out_type = walk.operands[kOut].dtype,
                                     .count = count,
                                     .unroll = unroll,
                                     .ragged = ragged,
                                     .exchanges = exchanges(teams, queue),
                                     .variant = job.variant},
                            .totals_only = parts > 1};
  const Grid grid{.blocks = teams.workgroups_for(lanes) * parts, .depth = part_tiles * unroll};
  const gpu::KernelWalk steps = unranked(walk, job.entries);
  Launch launch(kernel, grid, args, steps);
  queue.launch(parts == 1 && footprint != nullptr ? launch.touching(*footprint) : launch);
  if (parts == 1) return;

  scan_lanes({job.fold,
              job.type,
              job.variant,
              walk.pair(kCarries, kCarries),
              {parts, {1, 1}},
              totals.tally_distance()},
             nullptr, queue);
  kernel.totals_only = false;
  queue.launch(launch);
}

}  // namespace

void scan(const View& out, const View* positions, Fold fold, const ConstView& x, int dim,
          Queue& queue) {
  if (is_complex(x.dtype()) && fold > Fold::Product) {
    fail<UnsupportedError>("strew only sums and multiplies {}", x.dtype());
  }
  if (fold == Fold::LogSumExp && is_integral(x.dtype())) {
    fail<DTypeError>("this operator is not implemented for {}", x.dtype());
  }
  const int64_t extent = extent_of(x, dim);
  if (extent > queue.strategies().tuning.most_steps) {
    fail<UnsupportedError>("a scan of {} elements is beyond strew's limit of 2^30", extent);
  }
  const auto [lanes, entries] = lanes_along(dim, x.shape(), {&out, &x, positions});
  const Footprint footprint = footprint_of({&out, positions}, {&x});
  const Variant variant = variant_for({x.dtype()}, queue);
  gpu::for_each_launch(lanes, queue, [&, &along = entries](const Walk& some) {
    scan_lanes({fold, x.dtype(), variant, some, along}, &footprint, queue);
  });
}

}  // namespace strew::math
