#include "vulkan/list.h"

namespace strew::vulkan {
namespace {

// The packs that a thread loads at once. More would cost the registers of a second workgroup.
constexpr int kUnroll = 2;
constexpr int64_t kWorkgroupsPerCore = 2;
// Bounds the entries of one thread, as a driver's watchdog wants.
constexpr int64_t kMostEntries = 4096;

int pack_length(const Walk& walk, bool weighted) {
  if (walk.axes[0].stride[kIndex] != 1) return 1;
  const auto& operands = walk.operands;
  return kWidestWord / std::max(operands[kIndex].size(), weighted ? operands[kValues].size() : 1);
}

}  // namespace

List::List(const Walk& walk, bool weighted, int64_t windows, const Limits& limits)
    : walk_(walk), weighted_(weighted), windows_(windows), count_(pack_length(walk, weighted)) {
  const Operand index = walk.operands[kIndex];
  head_ = std::min<int64_t>(-(index.address / index.size()) % count_, walk.count());
  packs_ = (walk.count() - head_) / count_;
  const int64_t round = int64_t{limits.threads} * kUnroll;
  const int64_t at_once = std::max<int64_t>(kWorkgroupsPerCore * limits.cores / windows, 1);
  rounds_ = std::min(ceil_div(packs_, round * at_once), kMostEntries / kUnroll / count_);
  shares_ = packs_ > 0 ? ceil_div(packs_, round * rounds_) : 1;
}

void List::launch(const char* name, Variant variant, Constant first, Constant second,
                  kernels::ListArgs args, Queue& queue) const {
  const Axis& entries = walk_.axes[0];
  const auto& operands = walk_.operands;
  for (int k = 0; k < kOperands; ++k) args.stride[k] = entries.stride[k] * operands[k].size();
  args.head = head_;
  args.tail = entries.extent - head_ - packs_ * count_;
  args.packs = packs_;
  args.windows = windows_;
  args.rounds = rounds_;

  Walk body = walk_;
  body.advance(advanced({}, entries, head_));
  body.axes[0] = kUnitAxis;
  const Steps steps(body);
  const uint32_t access =
      weighted_ ? access_of(kValues, kIndex, count_, entries, body, 1) : kernels::kAligned;
  vulkan::launch({name,
                  {operands[kIndex].dtype, weighted_ ? operands[kValues].dtype : DType::Bits8,
                   access, count_, kUnroll, first, second},
                  variant,
                  queue.limits().threads,
                  args.table.has_padding != 0},
                 workgroups(), args, &steps, queue);
}

}  // namespace strew::vulkan
