// The summary of a softmax's backward pass is a sum for each line. These two lines are the loss
// and the weight.
const bool kLog = true;
const bool kBackward = true;
const uint kLines = 2;
#include "backend/vulkan/kernels/softmax/team.glsl"
#include "backend/vulkan/kernels/loss/labels.glsl"

uvec4 sum_of(uint line) { return rounded_to(kWide, summaries[line].total); }
int64_t place_of(uint block, uint line) {
  return args.sums + (2 * int64_t(block) + line) * kNumberSize;
}

void write_total() {
  const uvec4 loss = args.labels.is_mean ? over_total(sum_of(0), sum_of(1)) : sum_of(0);
  store(args.loss, kSize, rounded(kType, loss));
  store(args.labels.total_weight, kSize, rounded(kType, sum_of(1)));
}
