// The kernels that stream through one list.
#include "backend/gpu/walks.h"
#include "backend/vulkan/bins.h"

namespace strew::vulkan {
namespace {

// The packs that a thread loads at once. More would cost the registers of a second workgroup.
constexpr int kUnroll = 2;
constexpr int64_t kWorkgroupsPerMultiprocessor = 2;
// Bounds the entries of one thread, as a driver's watchdog wants.
constexpr int64_t kMostEntries = 4096;
// So many atomics in shared memory take no longer than one step at random.
constexpr int64_t kCountsPerStep = 4;

int pack_length(const Walk& walk, bool weighted) {
  if (walk.axes[0].stride[kIndex] != 1) return 1;
  const auto& operands = walk.operands;
  return kWidestWord / std::max(operands[kIndex].size(), weighted ? operands[kValues].size() : 1);
}

// One launch's worth of a list, as list.glsl streams through it.
class List {
 public:
  // `walk` has one axis. Operand `kValues` is read only if it is `weighted`.
  List(const Walk& walk, bool weighted, int64_t windows, const Limits& limits)
      : walk_(walk), weighted_(weighted), windows_(windows), count_(pack_length(walk, weighted)) {
    const Operand index = walk.operands[kIndex];
    head_ = std::min<int64_t>(-(index.address / index.size()) % count_, walk.count());
    packs_ = (walk.count() - head_) / count_;
    const int64_t round = int64_t{limits.threads} * kUnroll;
    const int64_t at_once =
        std::max<int64_t>(kWorkgroupsPerMultiprocessor * limits.multiprocessors / windows, 1);
    rounds_ = std::min(ceil_div(packs_, round * at_once), kMostEntries / kUnroll / count_);
    shares_ = packs_ > 0 ? ceil_div(packs_, round * rounds_) : 1;
  }

  int64_t workgroups() const { return shares_ * windows_; }
  // The entries that each one takes.
  int64_t share() const { return ceil_div(walk_.count(), shares_); }

  // `own` are the kernel's constants beyond the list's.
  template <typename Kernel>
  void launch(kernels::ListArgs args, Queue& queue, auto... own) const {
    const Axis& entries = walk_.axes[0];
    const auto& operands = walk_.operands;
    for (int k = 0; k < kOperands; ++k) args.pitch[k] = entries.stride[k] * operands[k].size();
    args.head = head_;
    args.tail = entries.extent - head_ - packs_ * count_;
    args.packs = packs_;
    args.windows = windows_;
    args.rounds = rounds_;

    Walk body = walk_;
    body.advance(advanced({}, entries, head_));
    body.axes[0] = kUnitAxis;
    const kernels::ListConstants list{
        .index_type = operands[kIndex].dtype,
        .weight_type = weighted_ ? operands[kValues].dtype : DType::Bits8,
        .weight_access = weighted_ ? gpu::access_of(kValues, kIndex, count_, entries, body, 1)
                                   : kernels::Access::Aligned,
        .count = count_,
        .unroll = kUnroll,
        .lenient = args.table.has_padding || args.table.wrap != 0};
    // A weight may go to global memory from its one window. Counts stay on chip.
    const int64_t steps = ceil_div(count_, weighted_ ? windows_ : kCountsPerStep);
    const Grid grid{.blocks = workgroups(),
                    .threads = queue.limits().threads,
                    .depth = std::max<int64_t>(rounds_, 1) * kUnroll * steps};
    queue.launch({Kernel{list, own...}, grid, args, {body}});
  }

 private:
  const Walk& walk_;
  bool weighted_;
  int64_t windows_;
  int count_;
  int64_t head_;
  int64_t packs_;
  int64_t rounds_;
  int64_t shares_;
};

// Sums a list into bins of `cells` each, in windows that fit in `room`. A workgroup has as many
// copies of its window as fit, as its entries can repay, and as there are banks.
template <typename Kernel>
void launch_on_bins(const ScatterPlan& plan, const TableAxis& table, int64_t cells, int64_t room,
                    Queue& queue, auto... own) {
  constexpr int64_t kBanks = 32;
  const int64_t bins = table.reach().extent;
  const int64_t windows = ceil_div(bins, room / cells);
  const int64_t size = ceil_div(bins, windows);
  kernels::ListArgs args{};
  args.table = table_args(table, {0, size}, queue);
  args.values = gpu::value_args(plan);
  for_each_launch(plan.flatten(), queue, [&](const Walk& walk) {
    const List list(walk, !plan.constant, windows, queue.limits());
    const int64_t copies = std::min(room, list.share()) / (size * cells);
    args.copies_log2 = floor_log2(std::clamp<int64_t>(copies, 1, kBanks));
    list.launch<Kernel>(args, queue, room, own...);
  });
}

// The list as operand `kIndex`.
Walk as_index(const Walk& list) {
  Walk walk = list.pair(kPosition, 0);
  walk.operands[kValues] = {};
  return walk;
}

}  // namespace

bool Strategies::bincount_shared(const ScatterPlan& plan, Queue& queue) const {
  const bool counts = only_counts(plan);
  if (plan.constant && !counts) return false;
  // Each window reads the list again, and an atomic costs as much as reading this from the cache.
  constexpr int64_t kBytesPerAtomic = 32;
  const auto& operands = plan.lanes.operands;
  const int entry_bytes =
      std::max(operands[kIndex].size() + (counts ? 0 : operands[kValues].size()), 4);
  const int64_t room = bin_room(queue.limits()) / bin_size(plan);
  if (plan.table.reach().extent > kBytesPerAtomic / entry_bytes * room) return false;
  const AtomicTable table(plan, plan.dtype(), plan.table);
  launch_on_bins<kernels::BincountShared>(plan, table.axis, 1, room, queue, table.dtype,
                                          atomic_variant(plan));
  return true;
}

void Strategies::bincount_exact(const ScatterPlan& plan, Queue& queue) const {
  launch_on_bins<kernels::BincountExact>(plan, plan.table, kernels::kExactWords,
                                         bin_room(queue.limits()) / 4, queue,
                                         variant_for(plan, queue.limits()));
}

// Each workgroup has its own, since Apple's GPUs have no 64-bit atomics.
int64_t Strategies::candidates_for(const Walk& list, const Queue& queue) const {
  int64_t workgroups = 0;
  for_each_launch(as_index(list), queue, [&](const Walk& piece) {
    workgroups += List(piece, false, 1, queue.limits()).workgroups();
  });
  return workgroups;
}

void Strategies::bincount_largest(const Walk& list, u64* candidates, kernels::BadIndex* only_if,
                                  Queue& queue) const {
  kernels::ListArgs args{};
  args.table.record = only_if;
  for_each_launch(as_index(list), queue, [&](Walk piece) {
    piece.operands[kTable] = {candidates, DType::Int64};
    const List part(piece, false, 1, queue.limits());
    part.launch<kernels::BincountLargest>(args, queue, only_if != nullptr);
    candidates += part.workgroups();
  });
}

}  // namespace strew::vulkan
