#include "backend/cpu/index/index_reader.h"
#include "backend/cpu/operators.h"

namespace strew::cpu {
namespace {

// Returns whether every index was valid. The arithmetic is unsigned, since a bad one may overflow.
template <typename Offset, typename Index, bool kDivides>
bool ravel_2d(const RavelPlan& plan, const View2d offsets, const View2d index, Shape2d shape) {
  const auto bound = static_cast<uint64_t>(plan.axis.bound);
  const auto stride = static_cast<uint64_t>(plan.axis.stride);
  const std::optional<int64_t> origin = plan.origin;
  bool valid = true;
  for (int64_t row = 0; row < shape.rows; ++row) {
    for (int64_t i = 0; i < shape.columns; ++i) {
      const int64_t given = index.at<Index>(i, row);
      uint64_t coordinate = given + (given < 0 ? bound : 0);
      valid &= coordinate < bound;
      if constexpr (kDivides) coordinate = coordinate / plan.divisor % plan.extent;
      auto& offset = offsets.at<Offset>(i, row);
      offset = static_cast<Offset>((origin ? *origin : offset) + coordinate * stride);
    }
  }
  return valid;
}

}  // namespace

void Operators::ravel(const RavelPlan& plan, const Stream& stream) {
  const HostKernel kernel("index_ravel");
  const Walk& walk = plan.walk;
  const auto run = visit_index(walk.operands[kValues].dtype, [&]<typename Offset> {
    return visit_index(walk.operands[kIndex].dtype, [&]<typename Index> {
      return plan.divides() ? ravel_2d<Offset, Index, true> : ravel_2d<Offset, Index, false>;
    });
  });
  parallel_for(stream, walk.count(), 1.0 * walk.count() * kEntryCost, [&](Range range) {
    for_each_2d(walk, range.begin, range.end, [&](const Offsets& at, Shape2d shape) {
      if (run(plan, view_of(walk, kValues, at), view_of(walk, kIndex, at), shape)) return;
      IndexReader(walk, plan.axis).check(at, walk.axes[0], second_axis(walk), shape);
    });
  });
}

}  // namespace strew::cpu
