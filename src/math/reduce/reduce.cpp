#include "backend/vulkan/walks.h"
#include "math/reduce/states.h"
#include "math/teams.h"

namespace strew::math {
namespace {

using kernels::kEntryBytes;
using kernels::kEntryColumn;
using kernels::kSecondOut;

// The packs that a thread loads at once, and in the time of a further launch.
constexpr int kUnroll = 4;
constexpr int64_t kStepsOfALaunch = 32;

struct Reduction {
  Fold fold;
  DType type;
  Variant variant;
  const FoldOptions& options;
  // Over the results, and over the entries of each. The latter's one operand is the input.
  Walk lanes;
  Walk entries;
  // From the input to its gradient or its tallies.
  int64_t distance = 0;
};

// How a reduction's input is cut into packs.
struct Packs {
  explicit Packs(const Reduction& job) : steps(job.entries) {
    const Axis& row = job.entries.axes[0];
    const Axis& lane = job.lanes.axes[0];
    const int size = job.lanes.operands[kInput].size();
    const int64_t stride = std::abs(row.stride[kEntryBytes]);
    across = lane.stride[kInput] != 0 && (stride == 0 || std::abs(lane.stride[kInput]) < stride);
    const auto is_aligned = [&] {
      uint64_t multiples = across ? lane.extent : row.extent;
      for (int d = across ? 0 : 1; d < steps.axes.size(); ++d)
        multiples |= steps.axes[d].stride[kEntryBytes];
      return multiples % count == 0 && gpu::stays_aligned(job.lanes, kInput, count, across ? 1 : 0);
    };
    // A thread keeps a state for each lane of its pack.
    count = std::min(kWidestWord / size, across ? 8 : 16);
    if ((across ? lane.stride[kInput] : row.stride[kEntryBytes]) != 1) count = 1;
    for (; count > 1; count /= 2) {
      if (job.distance % (count * size) != 0) continue;
      ragged = !is_aligned();
      // The packs at a row's ends are partly idle, and a short row has little else.
      if (!ragged || (!across && row.extent >= 4 * count)) break;
    }
    ragged &= count > 1;
    steps.axes[0].stride[kEntryColumn] = 1;
    if (across) return;
    steps.vectorise(count);
    if (ragged) steps.axes[0].extent = ceil_div(row.extent + count - 1, count);
    steps.merge();
  }

  Walk steps;
  bool across;
  bool ragged = false;
  int count;
};

// The team that takes a lane's packs, and how many of them make a part.
std::pair<Teams, int64_t> share_out(const Reduction& job, const Packs& packs, int64_t lanes) {
  const int64_t steps = packs.steps.count();
  // Teams grow until they fill the device several times, or until each thread has little to do.
  const int64_t share =
      std::clamp<int64_t>(lanes * steps / (4 * kBusyThreads), kUnroll, kMostThreadSteps);
  const int64_t fewest = packs.across ? 1 : std::min(ceil_div(steps, kUnroll), kThreadsOfARun);
  // A small job waits on latency alone, so its teams are as large as whole sectors allow.
  const int64_t in_sector =
      ceil_div(gpu::kSectorBytes, packs.count * job.lanes.operands[kInput].size());
  const int64_t interleaved = lanes * steps < kBusyThreads ? in_sector : kThreadsOfARun;
  const Teams teams = teams_for(lanes, std::max(floor_pow2(ceil_div(steps, share)), fewest),
                                packs.across ? interleaved : 1);
  if (ceil_div(steps, teams.members) <= std::clamp(2 * share, kStepsOfALaunch, kMostThreadSteps))
    return {teams, steps};
  // A thread that takes several lanes has as many states to merge.
  const int64_t fewest_steps = packs.across ? 2 * kStepsOfALaunch : kStepsOfALaunch / 2;
  return {teams, teams.members * round_up(std::max(share, fewest_steps), kUnroll)};
}

// Each step of `lanes` is one result.
void run_lanes(Reduction job, const Footprint* footprint, Queue& queue) {
  const Packs packs(job);
  const int64_t steps = packs.steps.count();
  if (steps > INT32_MAX || packs.steps.axes.size() > kernels::kMostTileAxes ||
      (job.entries.count() > UINT32_MAX && job.fold >= Fold::LeastAt)) {
    fail<UnsupportedError>("a reduction of {} elements in {} runs is beyond strew's limits",
                           job.entries.count(), packs.steps.axes.size());
  }
  const int64_t lanes = job.lanes.count() / (packs.across ? packs.count : 1);
  const int unroll = queue.limits().is_emulated ? 1 : kUnroll;
  const auto [teams, part_steps] = share_out(job, packs, lanes);
  const int64_t parts = ceil_div(steps, part_steps);

  const States states(job.fold, job.type, parts > 1 ? parts * job.lanes.count() : 0, queue);
  Walk walk = job.lanes;
  if (parts > 1) {
    // They lie as the input does, so that both launches move whole sectors.
    walk.operands[kOut] = states.first();
    for (int64_t stride = packs.across ? 1 : parts; Axis & axis : walk.axes) {
      axis.stride[kOut] = std::exchange(stride, stride * axis.extent);
    }
  }
  const int64_t part_stride = packs.across ? job.lanes.count() : 1;
  kernels::ReduceLanesArgs args{.entries = {},
                                .team = teams.shape(),
                                .parts = static_cast<u32>(parts),
                                .part_steps = static_cast<u32>(part_steps),
                                .part_pitch = part_stride * states.first().size(),
                                .in_distance = job.distance,
                                .out_distance = states.tally_distance(),
                                .divisor = number_bits(job.options.divisor, job.variant),
                                .exponent = number_bits(job.options.exponent, job.variant),
                                .row = static_cast<u32>(job.entries.axes[0].extent),
                                .takes_root = job.options.takes_root,
                                .has_first = walk.operands[kOut].address != 0,
                                .has_second = job.options.second != nullptr};
  vulkan::encode(packs.steps, args.entries);
  const kernels::ReduceLanes kernel{.fold = {.fold = job.fold,
                                             .type = job.type,
                                             .in_type = walk.operands[kInput].dtype,
                                             .out_type = walk.operands[kOut].dtype,
                                             .count = packs.count,
                                             .unroll = unroll,
                                             .ragged = packs.ragged,
                                             .exchanges = exchanges(teams, queue),
                                             .variant = job.variant},
                                    .across = packs.across,
                                    .in_words = packs.across && walk.axes[0].stride[kOut] == 1 &&
                                                gpu::stays_aligned(walk, kOut, packs.count, 1),
                                    .entry_axes = packs.steps.axes.size()};
  const Grid grid{.blocks = teams.workgroups_for(lanes) * parts,
                  .depth = ceil_div(args.part_steps, teams.members)};
  const gpu::KernelWalk reach =
      unranked(walk, {job.entries.span_of(kEntryBytes).reach() + 1, {0, 1}});
  Launch launch(kernel, grid, args, reach);
  queue.launch(parts == 1 && footprint != nullptr ? launch.touching(*footprint) : launch);
  if (parts == 1) return;

  job.lanes.operands[kInput] = job.entries.operands[kEntryBytes] = states.first();
  for (int d = 0; d < walk.axes.size(); ++d)
    job.lanes.axes[d].stride[kInput] = walk.axes[d].stride[kOut];
  job.entries.axes.truncate(0);
  job.entries.axes.push_back({parts, {part_stride}});
  job.distance = states.tally_distance();
  run_lanes(job, nullptr, queue);
}

}  // namespace

void reduce(const View& out, Fold fold, DType type, const ConstView& x, const FoldOptions& options,
            Queue& queue, const GradientTerms* gradient) {
  if (is_complex(type) && fold > Fold::Product) fail<DTypeError>("complex numbers have no order");
  const Variant variant = variant_for({type, x.dtype(), out.dtype()}, queue);
  if (variant == Variant::Float64 && !is_integral(type)) {
    type = is_complex(type) ? DType::Complex128 : DType::Float64;
  }
  Reduction job{fold, type, variant, options, {}, {}};
  const Walk all = walk_over(
      x.shape(), {&out, &x, options.second, gradient != nullptr ? &gradient->centre : nullptr});
  job.lanes.operands = all.operands;
  job.lanes.leader = kInput;
  job.entries.operands[kEntryBytes] = all.operands[kInput];
  for (const Axis& axis : all.axes) {
    const bool is_kept = axis.stride[kOut] != 0 || axis.stride[kSecondOut] != 0;
    is_kept ? job.lanes.add(axis) : job.entries.add({axis.extent, {axis.stride[kInput]}});
  }
  job.lanes.simplify();
  job.entries.simplify();

  Footprint footprint = footprint_of({&out, options.second}, {&x});
  if (gradient != nullptr) {
    footprint.reads(gradient->grad).reads(gradient->centre);
    job.distance = Operand(gradient->grad).address - Operand(x).address;
  }
  gpu::for_each_launch(Walk(job.lanes), queue, [&](const Walk& lanes) {
    job.lanes = lanes;
    run_lanes(job, &footprint, queue);
  });
}

}  // namespace strew::math
