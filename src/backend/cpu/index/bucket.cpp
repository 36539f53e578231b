#include "backend/cpu/copy/convert.h"
#include "backend/cpu/operators.h"
#include "core/buckets.h"

namespace strew::cpu {
namespace {

template <typename F>
void bucket_steps(const BucketPlan& plan, Range steps) {
  const Walk& walk = plan.walk;
  const DType dtype = walk.operands[kSrc].dtype;
  const Converter widen(wide_dtype(dtype), dtype);
  const Converter narrow(walk.operands[kDst].dtype, DType::Int32);
  const F low = plan.low.as<F>();
  const F high = plan.high.as<F>();
  const auto bins = static_cast<i32>(plan.bins);
  std::array<F, kBlock> values;
  std::array<i32, kBlock> found;
  for_each_2d(walk, steps.begin, steps.end, [&](const Offsets& at, Shape2d shape) {
    for_each_block(shape, [&](int64_t column, int64_t row, Shape2d block) {
      widen(dense_view(&values, sizeof(F), block.columns),
            view_of(walk, kSrc, at).from(column, row), block);
      const int64_t count = block.area();
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) found[i] = bucket_of(values[i], low, high, bins);
      narrow(view_of(walk, kDst, at).from(column, row),
             dense_view(&found, sizeof(i32), block.columns), block);
    });
  });
}

}  // namespace

void Operators::bucket(const BucketPlan& plan, const Stream& stream) {
  const HostKernel kernel("index_bucket");
  const bool is_double = plan.walk.operands[kSrc].dtype == DType::Float64;
  parallel_for(stream, plan.walk.count(), 1.0 * plan.walk.count() * kEntryCost, [&](Range steps) {
    is_double ? bucket_steps<double>(plan, steps) : bucket_steps<float>(plan, steps);
  });
}

}  // namespace strew::cpu
