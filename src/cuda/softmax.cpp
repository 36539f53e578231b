// Nothing here looks at the device, so that every GPU sums a line in the same order.
#include "core/arithmetic.h"
#include "cuda/families.h"
#include "cuda/steps.h"

namespace strew::cuda {
namespace {

// What fits in the 64 registers that a thread of the largest block has: packs of up to 16 bytes, or
// single elements.
constexpr int kMostPacks = 4;
constexpr int kMostElements = 16;
// About as many of the largest blocks as a large GPU runs at once. Fewer lines are cut into parts.
constexpr int64_t kBusyBlocks = 128;

// How threads share out a line.
struct Shape {
  int count;    // Elements in a slot.
  int slots;    // That a member holds.
  int members;  // Of a team.
  int spacing;  // Between members.
  int64_t chunks;
};

// `line_slots` is the most that a line has, and `fewest` the smallest team worth having.
Shape share_out(int count, int64_t line_slots, int fewest, int most_slots, int spacing) {
  const int64_t members =
      std::min<int64_t>(std::max<int64_t>(ceil_pow2(ceil_div(line_slots, most_slots)), fewest),
                        kernels::kMostThreads / spacing);
  int64_t slots = std::min<int64_t>(ceil_div(line_slots, members), most_slots);
  if (count == 1) slots = slots > most_slots / 4 ? most_slots : most_slots / 4;  // Fewer kernels.
  return {count, static_cast<int>(slots), static_cast<int>(members), spacing,
          ceil_div(line_slots, members * slots)};
}

Shape choose_shape(const SoftmaxPlan& plan) {
  const int size = std::max(plan.lines.operands[kOut].size(), plan.lines.operands[kInput].size());
  const int64_t length = plan.along.extent;
  const int most_elements = size > 4 ? kMostElements / 2 : kMostElements;
  if (!plan.has_rows()) {
    const int64_t spacing = std::min<int64_t>(ceil_pow2(plan.lines.axes[0].extent), kernels::kWarp);
    return share_out(1, length, 1, most_elements, static_cast<int>(spacing));
  }

  // A team should cover whole sectors of 32 bytes with each access.
  const int count = kWidestWord / size;
  const bool aligned = stays_aligned(plan.lines, kOut, count);
  if (length < 8 * count && !(aligned && length % count == 0)) {
    const int64_t fewest = std::min<int64_t>(ceil_pow2(ceil_div(length, 4)), 32 / size);
    return share_out(1, length, static_cast<int>(fewest), most_elements, 1);
  }
  const int64_t line_slots = ceil_div(length + (aligned ? 0 : count - 1), count);
  return share_out(count, line_slots, line_slots > 2 ? 2 : 1, kMostPacks, 1);
}

}  // namespace

void softmax(const SoftmaxPlan& plan, Queue& queue) {
  const Shape shape = choose_shape(plan);
  const Steps lines(plan.lines, plan.along);
  const int threads = std::max(shape.members * shape.spacing, kernels::kThreads);
  const int64_t blocks = ceil_div(lines.count(), threads / shape.members);
  const int64_t chunks_per_part =
      blocks < kBusyBlocks ? ceil_div(shape.chunks, 4 * kBusyBlocks / blocks) : shape.chunks;
  const Grid grid{blocks, threads, static_cast<int>(ceil_div(shape.chunks, chunks_per_part))};

  const auto& operands = plan.lines.operands;
  const int summary_size = 2 * size_of(wide_dtype(operands[kInput].dtype));
  const Scratch summaries =
      queue.scratch(grid.parts > 1 ? lines.count() * grid.parts * summary_size : 0);
  const Offsets& stride = plan.along.stride;
  kernels::SoftmaxArgs args{.length = plan.along.extent,
                            .stride = {stride[kOut], stride[kInput], stride[kSaved]},
                            .chunks = shape.chunks,
                            .chunks_per_part = chunks_per_part,
                            .summaries = summaries.data(),
                            .team = {floor_log2(shape.members), floor_log2(shape.spacing)},
                            .phase = kernels::SoftmaxPhase::Whole};
  const KernelId kernel{"softmax_lines",
                        {plan.form.log, plan.form.backward, operands[kOut].dtype,
                         operands[kInput].dtype, shape.count, shape.slots, lines.type()}};
  if (grid.parts > 1) {
    args.phase = kernels::SoftmaxPhase::Summarise;
    queue.launch(kernel, grid, &args, lines.encoded());
    args.phase = kernels::SoftmaxPhase::Finish;
  }
  queue.launch(kernel, grid, &args, lines.encoded());
}

}  // namespace strew::cuda
