#include "core/arithmetic.h"
#include "cuda/accumulate.h"
#include "cuda/families.h"
#include "cuda/steps.h"
#include "cuda/table.h"

namespace strew::cuda {
namespace {

// One block for each multiprocessor has 64 KB in flight. Very long lists get more, so that no
// block's 32-bit counter can overflow.
Grid list_grid(int64_t length, int count, const Limits& limits) {
  const int64_t round = int64_t{kernels::kMostThreads} * kernels::kListUnroll * count;
  const int64_t busy = std::min<int64_t>(ceil_div(length, round), limits.multiprocessors);
  return {std::max(busy, ceil_div(length, INT32_MAX)), kernels::kMostThreads};
}

}  // namespace

int64_t largest(const Walk& list, Queue& queue) {
  const Operand x = list.operands[0];
  const int count = kWidestWord / x.size();
  int64_t result = 0;
  const Scratch scratch = queue.scratch(sizeof(result));
  const kernels::LargestArgs args{scratch.data<u64>()};
  queue.set_bytes(args.result, 0, sizeof(result));
  queue.launch({"bincount_largest", {x.dtype, count}},
               list_grid(list.count(), count, queue.limits()), &args, Steps(list).encoded());
  queue.copy_bytes(&result, args.result, sizeof(result));
  queue.wait();
  return result;
}

bool bincount_shared(const ScatterPlan& plan, Queue& queue) {
  const bool counts = plan.constant.has_value();
  if (!plan.sums() || plan.alpha || plan.lanes.count() != 1 || is_complex(plan.dtype()) ||
      (counts && !is_integral(plan.dtype()))) {
    return false;
  }
  // Every block clears and reads every bin, which fewer entries than bins cannot repay.
  const int64_t entries = plan.entries.extent;
  const int64_t bins = plan.table.reach().extent;
  const int bin_size = counts ? 4 : size_of(plan.dtype());
  const int64_t room = queue.limits().shared_bytes / bin_size;
  if (bins > std::min(room, entries)) return false;

  const Walk list = plan.flatten();
  const Operand index = list.operands[kIndex];
  const Operand weights = list.operands[kValues];
  const int count = kWidestWord / std::max(index.size(), counts ? 1 : weights.size());
  Grid grid = list_grid(entries, count, queue.limits());
  const int64_t copies = floor_pow2(
      std::clamp<int64_t>(std::min(room, entries / grid.blocks) / bins, 1, kernels::kWarp));
  grid.shared_bytes = static_cast<int>(bins * copies * bin_size);

  const Value constant = plan.constant.value_or(Value{});
  const kernels::BincountArgs args{table_args(plan.table, queue),
                                   convert_value(constant, weights.dtype, DType::Int64).as<i64>(),
                                   std::countr_zero(static_cast<uint64_t>(copies))};
  const TemplateArgument weight = counts ? TemplateArgument("void") : weights.dtype;
  queue.launch({"bincount_shared", {plan.dtype(), weight, index.dtype, count}}, grid, &args,
               Steps(list).encoded());
  return true;
}

}  // namespace strew::cuda
