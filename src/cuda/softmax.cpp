#include "core/arithmetic.h"
#include "cuda/families.h"
#include "cuda/kernels/softmax_arguments.h"
#include "cuda/steps.h"
#include "cuda/teams.h"

namespace strew::cuda {
namespace {

using kernels::kThreads;
using kernels::kWarp;

// In bytes. With longer lines, shared memory holds too few of them to keep its threads busy.
constexpr int64_t kLongestShortLine = 320;
constexpr int64_t kShortTile = 16 << 10;

// Returns whether it suits the plan.
bool softmax_short(const SoftmaxPlan& plan, Queue& queue) {
  const int64_t length = plan.along.extent;
  const int64_t line_bytes = length * plan.lines.widest_element();
  // At a multiple of 64 bytes, the threads' lines would start in the same few banks.
  if (line_bytes > kLongestShortLine || line_bytes % 64 == 0) return false;
  Walk elements = plan.lines;
  elements.axes.insert(elements.place_of(plan.along), plan.along);
  elements.merge();
  if (elements.axes.size() > 1 || elements.axes[0].stride != Offsets{1, 1, 1}) return false;

  const int inputs = plan.form.backward ? 2 : 1;
  const int64_t fitting = kShortTile / (inputs * line_bytes);
  const int64_t threads = std::clamp<int64_t>(floor_pow2(fitting), int64_t{2} * kWarp, kThreads);
  const int64_t turns = std::min(fitting, ceil_div(plan.lines.count(), kBusyBlocks)) / threads;
  const int64_t slab_lines = std::max<int64_t>(plan.along.stride[kOut], 1);
  const int64_t slabs = std::max<int64_t>(turns, 1) * threads / slab_lines;
  if (slabs == 0) return false;
  const int64_t tile = slabs * slab_lines * length;

  const Operand out = elements.operands[kOut];
  const Operand input = elements.operands[kInput];
  const auto words = [&](const Operand& operand) {
    return static_cast<int>(ceil_div(tile * operand.size(), kWidestWord) + 1);
  };
  const bool replaces =
      out.size() == input.size() && (out.address - input.address) % kWidestWord == 0;
  const int out_word = replaces ? 0 : inputs * words(input);
  const Grid grid{
      .blocks = ceil_div(elements.count(), tile),
      .threads = static_cast<int>(threads),
      .shared_bytes = kWidestWord * std::max(inputs * words(input), out_word + words(out))};
  const kernels::SoftmaxShortArgs args{.length = static_cast<int>(length),
                                       .lines = kernels::Divisor(slab_lines),
                                       .tile = static_cast<int>(tile),
                                       .first_word = {out_word, 0, words(input)},
                                       .safe = plan.form.safe};
  const int count = slab_lines > 1 ? 1 : elements.widest_vector({kOut, kInput, kSaved}, length);
  queue.launch(
      {"softmax_short", {plan.form.log, plan.form.backward, out.dtype, input.dtype, count}}, grid,
      &args, Steps(elements).encoded());
  return true;
}

void softmax_long(const KernelId& kernel, Grid grid, const kernels::SoftmaxArgs& line,
                  const Teams& teams, int summary_bytes, const Steps& lines, Queue& queue) {
  const int64_t chunks = teams.chunks;
  const int64_t busy_parts = grid.blocks < kBusyBlocks ? 4 * kBusyBlocks / grid.blocks : 1;
  const int64_t chunks_per_part = teams.hold_line ? 1 : ceil_div(chunks, busy_parts);
  grid.parts = static_cast<int>(ceil_div(chunks, chunks_per_part));
  grid.clustered = false;
  const Scratch summaries =
      queue.scratch(grid.parts > 1 ? lines.count() * grid.parts * summary_bytes : 0);
  kernels::SoftmaxLongArgs args{line, chunks, chunks_per_part, summaries.data(),
                                kernels::SoftmaxPhase::Whole};
  if (grid.parts > 1) {
    args.phase = kernels::SoftmaxPhase::Summarise;
    queue.launch(kernel, grid, &args, lines.encoded());
    args.phase = kernels::SoftmaxPhase::Finish;
  }
  queue.launch(kernel, grid, &args, lines.encoded());
}

void softmax_in_teams(const SoftmaxPlan& plan, Queue& queue) {
  const Teams teams = shape_teams(plan, queue.limits().cluster_blocks());
  Walk packs = plan.lines;
  packs.vectorise(teams.lines);
  packs.merge();
  const Steps lines(packs, plan.along, {teams.lines, {1, 1, 1}});

  const auto& operands = plan.lines.operands;
  const int summary_bytes = teams.lines * 2 * size_of(wide_dtype(operands[kInput].dtype));
  const int cluster = teams.hold_line ? static_cast<int>(teams.chunks) : 1;
  const Grid grid{.blocks = ceil_div(lines.count(), teams.threads / teams.members),
                  .threads = teams.threads,
                  .parts = cluster,
                  .shared_bytes = (teams.threads / kWarp + cluster) * teams.spacing * summary_bytes,
                  .clustered = cluster > 1};
  const Offsets& stride = plan.along.stride;
  const kernels::SoftmaxArgs args{.length = plan.along.extent,
                                  .stride = {stride[kOut], stride[kInput], stride[kSaved]},
                                  .input = bounds_of(plan.lines, kInput, plan.along),
                                  .saved = bounds_of(plan.lines, kSaved, plan.along),
                                  .team = {floor_log2(teams.members), floor_log2(teams.spacing)},
                                  .safe = plan.form.safe};
  KernelId kernel{"softmax_lines",
                  {plan.form.log, plan.form.backward, operands[kOut].dtype, operands[kInput].dtype,
                   teams.along, teams.lines, teams.slots, lines.type()}};
  if (teams.hold_line && (!grid.clustered || queue.has_room(kernel, grid))) {
    queue.launch(kernel, grid, &args, lines.encoded());
  } else {
    kernel.name = "softmax_long";
    softmax_long(kernel, grid, args, teams, summary_bytes, lines, queue);
  }
}

}  // namespace

void softmax(const SoftmaxPlan& plan, Queue& queue) {
  if (!softmax_short(plan, queue)) softmax_in_teams(plan, queue);
}

}  // namespace strew::cuda
