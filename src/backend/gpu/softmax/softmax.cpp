#include "backend/gpu/kernels/softmax.h"

#include "backend/gpu/families.h"
#include "backend/gpu/variants.h"
#include "backend/gpu/walks.h"

namespace strew::gpu {
namespace {

using kernels::SoftmaxPhase;

kernels::SoftmaxLines kernel_for(const SoftmaxPlan& plan, const SoftmaxTeams& teams,
                                 const Limits& limits) {
  const auto access = [&](int k) {
    return access_of(k, kOut, teams.packing.along, plan.along, plan.lines, 0);
  };
  const DType input = plan.lines.operands[kInput].dtype;
  return {.log = plan.form.log,
          .backward = plan.form.backward,
          .out_type = plan.lines.operands[kOut].dtype,
          .in_type = input,
          .along = teams.packing.along,
          .lines = teams.packing.lines,
          .slots = teams.slots,
          .chunked = !teams.hold_line,
          .ragged = teams.packing.ragged,
          .access = std::max(access(kInput), access(kSaved)),
          .exchanges = teams.exchanges(limits),
          .safe = plan.form.safe,
          .variant = variant_for("softmax", {input}, limits)};
}

// Each step of `packs` starts the lines of one team.
void softmax_lines(const SoftmaxPlan& plan, const SoftmaxTeams& teams, const Walk& packs,
                   Queue& queue) {
  kernels::SoftmaxLines kernel = kernel_for(plan, teams, queue.limits());
  const LinePacks& packing = teams.packing;
  const Offsets& stride = plan.along.stride;
  const Axis pack =
      packing.along > 1 ? Axis{packing.along, stride} : Axis{packing.lines, {1, 1, 1}};
  const KernelWalk walk{packs, plan.along, pack, /*hides_rank=*/true};

  const int summary_bytes = packing.lines * 2 * size_of(wide_dtype(kernel.in_type.get()));
  const auto parts = static_cast<int>(ceil_div(teams.chunks, teams.chunks_per_part));
  const int cluster = teams.hold_line ? parts : 1;
  Grid grid{.blocks = teams.blocks_for(packs.count()),
            .threads = teams.threads,
            .parts = parts,
            .shared_bytes = teams.shared_bytes(summary_bytes, cluster, queue.limits()),
            .clustered = cluster > 1,
            .depth = teams.chunks_per_part * teams.slots};
  kernels::SoftmaxArgs args{.extent = plan.along.extent,
                            .stride = {stride[kOut], stride[kInput], stride[kSaved]},
                            .input_bounds = bounds_of(plan.lines, kInput, plan.along),
                            .saved_bounds = bounds_of(plan.lines, kSaved, plan.along),
                            .summaries = nullptr,
                            .team = teams.shape(),
                            .chunks = static_cast<u32>(teams.chunks),
                            .chunks_per_part = static_cast<u32>(teams.chunks_per_part),
                            .parts = static_cast<u32>(parts),
                            .blocks = static_cast<u32>(grid.blocks * parts),
                            .phase = SoftmaxPhase::WholeLine,
                            .safe = plan.form.safe};
  if (grid.clustered) {
    if (queue.try_launch({kernel, grid, args, walk})) return;
    // Two launches merge the same parts in the same order as a cluster, and so give the same bits.
    kernel.chunked = true;
    grid.clustered = false;
  }
  const bool takes_two = parts > 1;
  const Scratch summaries = queue.scratch(takes_two ? packs.count() * parts * summary_bytes : 0);
  if (!takes_two) {
    return queue.launch(
        Launch(kernel, grid, args, walk).touching(Footprint(plan.lines, plan.along)));
  }
  args.summaries = summaries.data();
  for (const SoftmaxPhase phase : {SoftmaxPhase::Summarise, SoftmaxPhase::Finish}) {
    args.phase = phase;
    queue.launch({kernel, grid, args, walk});
  }
}

}  // namespace

void softmax(const SoftmaxPlan& plan, Queue& queue) {
  if (queue.strategies().softmax_short(plan, queue)) return;
  const SoftmaxTeams teams = queue.strategies().shape_teams(plan, queue.limits());
  Walk packs = plan.lines;
  packs.vectorise(teams.packing.lines);
  packs.merge();
  for_each_launch(packs, queue, [&](const Walk& some) { softmax_lines(plan, teams, some, queue); });
}

}  // namespace strew::gpu
