// The search for a bincount's length.
#include <mutex>

#include "backend/cpu/index/index_reader.h"
#include "backend/cpu/kernels/reductions.h"
#include "backend/cpu/operators.h"

namespace strew::cpu {

std::optional<int64_t> Operators::try_scatter(const ScatterPlan& plan, const Start& start,
                                              const Stream& stream) try {
  scatter(plan, start, stream);
  return std::nullopt;
} catch (const IndexError&) {
  return largest(index_list(plan.flatten()), stream);
}

int64_t Operators::largest(const Walk& list, const Stream& stream) {
  const HostKernel kernel("bincount_largest");
  const Operand x = list.operands[0];
  const Axis axis = list.axes[0];
  const Converter widen(DType::Int64, x.dtype);
  std::mutex mutex;
  uint64_t result = 0;
  parallel_for(stream, axis.extent, axis.extent * x.size(), [&](Range range) {
    const View2d numbers = view_of(list, 0);
    uint64_t most = 0;
    if (axis.stride[0] == 1) {
      most = largest_of(numbers.from(range.begin, 0).data, range.size(), x.dtype);
    } else {
      IndexBlock block;
      for (int64_t first = range.begin; first < range.end; first += kBlock) {
        const int64_t count = std::min(kBlock, range.end - first);
        widen(dense_view(&block, sizeof(int64_t), count), numbers.from(first, 0), {count});
        most = std::max(most, largest_of(&block, count, DType::Int64));
      }
    }
    const std::lock_guard lock(mutex);
    result = std::max(result, most);
  });
  return static_cast<int64_t>(result);
}

}  // namespace strew::cpu
