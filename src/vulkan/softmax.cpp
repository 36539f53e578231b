#include "vulkan/families.h"
#include "vulkan/steps.h"
#include "vulkan/teams.h"

namespace strew::vulkan {
namespace {

Kernel kernel_for(const SoftmaxPlan& plan, const Teams& teams, const Limits& limits) {
  const auto access = [&](int k) {
    return access_of(k, kOut, teams.along, plan.along, plan.lines, 0);
  };
  // Subgroups pass on a summary for each line that they have a part of.
  const bool exchanges = teams.members > 1 && teams.members * teams.spacing > limits.subgroup;
  const DType input = plan.lines.operands[kInput].dtype;
  return {"softmax_lines",
          {plan.form.log, plan.form.backward, plan.lines.operands[kOut].dtype, input, teams.along,
           teams.lines, teams.slots, teams.ragged, std::max(access(kInput), access(kSaved)),
           teams.chunks > 1,
           exchanges ? teams.threads / std::max(limits.subgroup / teams.spacing, 1) : 1,
           plan.form.safe},
          variant_for("softmax", {input}, limits),
          teams.threads};
}

}  // namespace

void softmax(const SoftmaxPlan& plan, Queue& queue) {
  const Teams teams = shape_teams(plan, queue.limits());
  const Kernel kernel = kernel_for(plan, teams, queue.limits());
  const auto& operands = plan.lines.operands;
  const int64_t parts = ceil_div(teams.chunks, teams.chunks_per_part);
  const int summary_bytes = 2 * size_of(wide_dtype(operands[kInput].dtype));
  const Scratch summaries =
      queue.scratch(parts > 1 ? plan.lines.count() * parts * summary_bytes : 0);

  kernels::SoftmaxArgs args{};
  args.extent = plan.along.extent;
  for (const int k : {kOut, kInput, kSaved})
    args.stride[k] = plan.along.stride[k] * operands[k].size();
  args.summaries = address_of(summaries.data());
  args.members_log2 = floor_log2(teams.members);
  args.spacing_log2 = floor_log2(teams.spacing);
  args.chunks = teams.chunks;
  args.chunks_per_part = teams.chunks_per_part;
  args.parts = parts;

  Walk packs = plan.lines;
  packs.vectorise(teams.lines);
  packs.merge();
  for_each_launch(packs, [&](const Walk& lines) {
    Steps steps(lines, {plan.along, {teams.along, plan.along.stride}});
    steps.hide_rank();
    args.workgroups = ceil_div(steps.count(), teams.threads / teams.members) * parts;
    if (parts > 1) {
      args.phase = kernels::kSummarise;
      launch(kernel, args.workgroups, args, &steps, queue);
    }
    args.phase = parts > 1 ? kernels::kFinish : kernels::kWholeLine;
    launch(kernel, args.workgroups, args, &steps, queue);
  });
}

}  // namespace strew::vulkan
