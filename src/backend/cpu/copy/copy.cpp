#include <cstdlib>

#include "backend/cpu/copy/convert.h"
#include "backend/cpu/copy/tiles.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/pages.h"

namespace strew::cpu {
namespace {

// Runs of this many bytes are read at full bandwidth, even from scattered addresses.
constexpr int64_t kLongRun = 256;
// Moving a lone element takes about as long as this many bytes of a run.
constexpr double kStridedCost = 8;

// Whether copying in the destination's order would read the source in short, scattered runs.
bool needs_tiles(const CopyPlan& plan) {
  if (plan.pattern == CopyPattern::Transpose) return true;
  const Walk& walk = plan.walk;
  const int64_t run = walk.axes[0].extent * walk.operands[kSrc].size();
  if (walk.axes.size() < 3 || run >= kLongRun) return false;
  // From the cache, a whole line is long enough. The longer the runs, the more of them may miss.
  if (run >= kCacheLine && traffic_of(walk) * kLongRun / run <= limits().shared_cache) return false;
  return std::any_of(walk.axes.begin() + 2, walk.axes.end(), [&](const Axis& axis) {
    return axis.stride[kSrc] != 0 &&
           std::abs(axis.stride[kSrc]) < std::abs(walk.axes[1].stride[kSrc]);
  });
}

// A kernel takes the first two axes. For one task within its cache any order will do, so if those
// give it only a few short rows, the longest axis becomes the second.
void take_many_rows(Walk& walk) {
  constexpr int64_t kFewRows = 16;
  auto& axes = walk.axes;
  if (axes.size() > 2 && axes[1].extent < kFewRows &&
      axes[0].extent * walk.operands[kDst].size() <= kCacheLine) {
    std::swap(axes[1], *std::ranges::max_element(axes.begin() + 1, axes.end(), {}, &Axis::extent));
  }
}

void copy_rows(const CopyPlan& plan, const Stream& stream) {
  Walk walk = plan.walk;
  const double traffic = traffic_of(walk);
  const OutputPages output(walk, traffic, Writers::Disjoint, stream);
  const Stores stores = output.stores();
  const Converter convert(walk.operands[kDst].dtype, walk.operands[kSrc].dtype, plan.conjugate,
                          stores);
  // Splitting at whole blocks keeps an aligned destination aligned.
  const int64_t count = walk.count();
  const Offsets& step = walk.axes[0].stride;
  const bool is_strided = step[kDst] > 1 || std::abs(step[kSrc]) > 1;
  const double cost = is_strided ? std::max(traffic, kStridedCost * count) : traffic;
  const int64_t blocks = ceil_div(count, kBlock);
  const int tasks = task_count(stream, blocks, cost);
  if (tasks == 1 && traffic <= limits().core_cache) take_many_rows(walk);
  run_parts(stream, tasks, blocks, [&](int64_t /*task*/, Range own) {
    convert(walk, {own.begin * kBlock, std::min(own.end * kBlock, count)});
    finish_stores(stores);
  });
}

}  // namespace

double traffic_of(const Walk& walk) {
  double read = walk.operands[kSrc].size();
  for (const Axis& axis : walk.axes) read *= axis.stride[kSrc] == 0 ? 1 : axis.extent;
  return read + static_cast<double>(walk.count()) * walk.operands[kDst].size();
}

void Operators::copy(const CopyPlan& plan, const Stream& stream) {
  const bool in_tiles = needs_tiles(plan);
  const HostKernel kernel(in_tiles ? "copy_tiles" : "copy_rows");
  in_tiles ? copy_tiles(plan, stream) : copy_rows(plan, stream);
}

void Operators::fill(const FillPlan& plan, const Stream& stream) {
  const HostKernel kernel("fill_rows");
  CopyPlan broadcast(plan.walk, false);
  broadcast.walk.operands[kSrc] = {&plan.pattern, plan.walk.operands[kDst].dtype};
  copy_rows(broadcast, stream);
}

}  // namespace strew::cpu
