#include "vulkan/list.h"
#include "vulkan/tune.h"

namespace strew::vulkan {
namespace {

// Bounds the entries of one thread, as a driver's watchdog wants.
constexpr int64_t kMostEntries = 4096;

}  // namespace

List::List(const Walk& walk, bool weighted, const Limits& limits)
    : walk_(walk),
      weighted_(weighted),
      threads_(std::min<int>(limits.threads, tune("LTHREADS", 1024))) {
  const Operand index = walk.operands[kIndex];
  const bool is_dense = walk.axes[0].stride[kIndex] == 1;
  count_ = is_dense
               ? kWidestWord / std::max(index.size(), weighted ? walk.operands[kValues].size() : 1)
               : 1;
  unroll_ = tune("LUNROLL", unroll_for(kWidestWord, limits));
  head_ = std::min<int64_t>(-(index.address / index.size()) % count_, walk.count());
  packs_ = (walk.count() - head_) / count_;
  const int64_t round = int64_t{threads_} * unroll_;
  rounds_ = std::min(ceil_div(packs_, round * tune("LWAVES", 2) * limits.cores),
                     kMostEntries / (unroll_ * count_));
  workgroups_ = packs_ > 0 ? ceil_div(packs_, round * rounds_) : 1;
}

void List::launch(const char* name, Variant variant, Constant first, Constant second,
                  kernels::ListArgs args, Queue& queue) const {
  const Axis& entries = walk_.axes[0];
  const auto& operands = walk_.operands;
  for (int k = 0; k < kOperands; ++k) args.stride[k] = entries.stride[k] * operands[k].size();
  args.head = head_;
  args.tail = entries.extent - head_ - packs_ * count_;
  args.packs = packs_;
  args.rounds = rounds_;

  Walk body = walk_;
  body.advance(advanced({}, entries, head_));
  body.axes[0] = kUnitAxis;
  const Steps steps(body);
  const uint32_t access =
      weighted_ ? access_of(kValues, kIndex, count_, entries, body, 1) : kernels::kAligned;
  vulkan::launch({name,
                  {operands[kIndex].dtype, weighted_ ? operands[kValues].dtype : DType::Bits8,
                   access, count_, unroll_, first, second},
                  variant,
                  threads_},
                 workgroups_, args, &steps, queue);
}

}  // namespace strew::vulkan
