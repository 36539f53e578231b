#include <cstdlib>

#include "cpu/convert.h"
#include "cpu/families.h"
#include "cpu/pages.h"
#include "cpu/strategies.h"

namespace strew::cpu {
namespace {

// Memory delivers a longer run at full speed wherever it lies.
constexpr int64_t kLongRun = 256;

// Whether following the destination would read the source in short runs from all over.
bool jumps_about(const CopyPlan& plan) {
  if (plan.pattern == CopyPattern::Transpose) return true;
  const Walk& walk = plan.walk;
  if (walk.axes.size() < 3 || walk.axes[0].extent * walk.operands[kSrc].size() >= kLongRun) {
    return false;
  }
  return std::any_of(walk.axes.begin() + 2, walk.axes.end(), [&](const Axis& axis) {
    return axis.stride[kSrc] != 0 &&
           std::abs(axis.stride[kSrc]) < std::abs(walk.axes[1].stride[kSrc]);
  });
}

void copy_rows(const CopyPlan& plan, const Stream& stream) {
  const Walk& walk = plan.walk;
  const double traffic = traffic_of(walk);
  const Stores stores = prepare_output(walk, traffic, Writers::Apart, stream);
  const Converter convert(walk.operands[kDst].dtype, walk.operands[kSrc].dtype, plan.conjugate,
                          stores);
  // Shares of whole blocks keep an aligned destination aligned.
  const int64_t count = walk.count();
  parallel_for(stream, (count - 1) / kBlock + 1, traffic, [&](Range blocks) {
    convert(walk, {blocks.begin * kBlock, std::min(blocks.end * kBlock, count)});
    finish_stores(stores);
  });
}

}  // namespace

double traffic_of(const Walk& walk) {
  double read = walk.operands[kSrc].size();
  for (const Axis& axis : walk.axes) read *= axis.stride[kSrc] == 0 ? 1 : axis.extent;
  return read + static_cast<double>(walk.count()) * walk.operands[kDst].size();
}

void copy(const CopyPlan& plan, const Stream& stream) {
  const bool in_boxes = jumps_about(plan);
  const HostKernel kernel(in_boxes ? "copy_boxes" : "copy_rows");
  in_boxes ? copy_boxes(plan, stream) : copy_rows(plan, stream);
}

void fill(const FillPlan& plan, const Stream& stream) {
  const HostKernel kernel("fill_rows");
  CopyPlan broadcast{plan.walk, false, CopyPattern::Rows, 0};
  broadcast.walk.operands[kSrc] = {&plan.pattern, plan.walk.operands[kDst].dtype};
  copy_rows(broadcast, stream);
}

}  // namespace strew::cpu
