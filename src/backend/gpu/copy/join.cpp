// A large part has a launch of its own, and so every strategy of a copy. Small ones share launches.
#include <bit>
#include <utility>

#include "backend/gpu/families.h"
#include "backend/gpu/kernels/copy.h"

namespace strew::gpu {
namespace {

// A GPU moves about so many words in the time that a launch takes, or so many if each is in a
// sector of its own.
constexpr int64_t kSmallPart = 1 << 20;
constexpr int64_t kSmallTranspose = 1 << 16;

class Launcher final : public PartWriter {
 public:
  explicit Launcher(Queue& queue) : queue_(queue) {}

  void copy(const CopyPlan& part) override {
    const Walk& walk = part.walk;
    const bool moves = !part.conjugate && walk.operands[kDst].dtype == walk.operands[kSrc].dtype;
    const int64_t most = part.pattern == CopyPattern::Transpose ? kSmallTranspose : kSmallPart;
    if (!moves || !is_small(walk, most)) return gpu::copy(part, queue_);
    add(walk);
  }

  void fill(const FillPlan& part) override {
    if (!is_small(part.walk, kSmallPart)) return gpu::fill(part, queue_);
    pattern_ = part.pattern;
    add(part.walk);
  }

  void flush() {
    for (int size = 1; size <= kWidestWord; size *= 2) launch(size);
  }

 private:
  struct Batch {
    kernels::PartsArgs args;
    int64_t blocks = 0;
  };

  static bool is_small(const Walk& walk, int64_t most) {
    return walk.count() <= most && walk.axes.size() <= kernels::kPartAxes && walk.fits_32_bits({});
  }

  Batch& batch_of(int size) { return batches_.at(std::countr_zero(static_cast<unsigned>(size))); }
  int unroll_for(int size) const { return queue_.limits().unroll_for(size); }

  void add(const Walk& walk) {
    const int size = walk.operands[kDst].size();
    Batch& batch = batch_of(size);
    if (batch.blocks == 0) batch.args = {};
    kernels::PartArgs& part = batch.args.parts[batch.args.count++];
    part.dst = walk.operands[kDst].at();
    part.src = walk.operands[kSrc].at();
    part.first_block = static_cast<u32>(batch.blocks);
    for (int d = 0; d < kernels::kPartAxes; ++d) {
      const Axis& axis = d < walk.axes.size() ? walk.axes[d] : kUnitAxis;
      part.extent[d] = static_cast<u32>(axis.extent);
      part.dst_stride[d] = static_cast<i32>(axis.stride[kDst]);
      part.src_stride[d] = static_cast<i32>(axis.stride[kSrc]);
    }
    batch.blocks += grid_for(walk, unroll_for(size)).blocks;
    if (batch.args.count == kernels::kMostParts) launch(size);
  }

  void launch(int size) {
    Batch& batch = batch_of(size);
    if (batch.blocks == 0) return;
    batch.args.pattern = pattern_.as<kernels::Bits>();
    const kernels::CopyParts kernel{.type = bits_dtype(size), .unroll = unroll_for(size)};
    queue_.launch({kernel, {std::exchange(batch.blocks, 0)}, batch.args});
  }

  Queue& queue_;
  Value pattern_;
  // One for each size of word.
  std::array<Batch, std::bit_width(unsigned{kWidestWord})> batches_;
};

}  // namespace

void join(const JoinPlan& plan, Queue& queue) {
  Launcher launcher(queue);
  plan.write_parts(launcher);
  launcher.flush();
}

}  // namespace strew::gpu
