// The parts of a join share launches, in which each block writes one stretch of the output. A
// launch for each part would write parts of sectors wherever their rows meet, and memory would read
// those.
#include "backend/gpu/families.h"
#include "backend/gpu/kernels/copy.h"
#include "backend/gpu/walks.h"

namespace strew::gpu {
namespace {

using kernels::kPartAxes;

// In bytes: a word for each thread.
constexpr int64_t kSmallestTile = int64_t{kernels::kThreads} * kWidestWord;
// It bounds a block's work where parts lie far apart.
constexpr int64_t kWidestTile = 1 << 20;
// A GPU moves about so many words in the time that a launch takes, if each is in a sector of its
// own.
constexpr int64_t kSmallTranspose = 3 << 19;

// Whether each step writes past the one before, so that a stretch of memory is one of steps.
bool ascends(const Walk& walk) {
  int64_t reach = -1;
  for (const Axis& axis : walk.axes) {
    if (axis.extent > 1 && axis.stride[kDst] <= reach) return false;
    reach = std::max<int64_t>(reach, 0) + (axis.extent - 1) * axis.stride[kDst];
  }
  return true;
}

// Whether it is a large transpose that would write whole sectors by itself.
bool needs_tiles(const CopyPlan& part) {
  const Axis& row = part.walk.axes[0];
  return part.pattern == CopyPattern::Transpose && part.walk.count() > kSmallTranspose &&
         row.stride[kDst] == 1 && row.extent * part.walk.operands[kDst].size() >= kSectorBytes;
}

bool can_share(const Walk& walk) {
  return walk.axes.size() <= kPartAxes && walk.fits_32_bits({}) && ascends(walk);
}

// Has a step take 16 bytes of the source, if its rows start on those.
void pack(kernels::PartArgs& part) {
  const int count = kWidestWord >> part.form;
  if (count == 1 || part.extent[0] <= static_cast<u32>(count) || part.dst_stride[0] != 1 ||
      part.src_stride[0] != 1 ||
      (part.src_stride[1] | part.src_stride[2] | part.src_stride[3]) % count != 0 ||
      reinterpret_cast<uintptr_t>(part.src) % kWidestWord != 0) {
    return;
  }
  part.dst_stride[0] = part.src_stride[0] = count;
  part.multiplier[0] =
      part.extent[1] == 1 ? 0 : multiplier_for(ceil_div(part.extent[0], count), 32);
  part.form += kernels::kPacked;
}

// Parts of any form, for one launch of copy_parts.
class Parts {
 public:
  u32 count() const { return args_.count; }
  bool is_full() const { return args_.count >= kernels::kMostParts; }
  void set_pattern(const Value& pattern) { args_.pattern = pattern.as<kernels::Bits>(); }

  void add(const Walk& walk) {
    const int size = walk.operands[kDst].size();
    const kernels::Bounds own = bounds_of(walk, kDst);
    kernels::Bounds& all = args_.bounds;
    all = args_.count == 0
              ? own
              : kernels::Bounds{std::min(all.begin, own.begin), std::max(all.end, own.end)};
    bytes_ += walk.count() * size;
    axes_ = std::max(axes_, walk.axes.size());
    is_narrow_ |= size < kWidestWord;

    kernels::PartArgs& part = args_.parts[args_.count++];
    part.dst = walk.operands[kDst].at();
    part.src = walk.operands[kSrc].at();
    part.form = floor_log2(size);
    for (int d = 0; d < kPartAxes; ++d) {
      const bool moves = d < walk.axes.size() && walk.axes[d].extent > 1;
      const Axis& axis = moves ? walk.axes[d] : Axis{1, {INT32_MAX}};
      part.extent[d] = static_cast<u32>(axis.extent);
      part.dst_stride[d] = static_cast<i32>(axis.stride[kDst]);
      part.src_stride[d] = static_cast<i32>(axis.stride[kSrc]);
      if (d + 1 < kPartAxes) {
        part.multiplier[d] = d + 1 < walk.axes.size() ? multiplier_for(axis.extent, 32) : 0;
      }
    }
  }

  void launch(Queue& queue) {
    const Limits& limits = queue.limits();
    const auto span = static_cast<int64_t>(args_.bounds.end - args_.bounds.begin);
    const bool staged = is_narrow_ && bytes_ == span;
    for (u32 i = 0; staged && i < args_.count; ++i) pack(args_.parts[i]);
    // A block takes a while to find its steps, so tiles shrink only to give every multiprocessor
    // some.
    const int64_t most = round_up(limits.shared_bytes / 6, kSmallestTile);
    const int64_t share = bytes_ / (int64_t{4} * limits.multiprocessors);
    const int64_t tile = std::min(most, round_up(share + 1, kSmallestTile));
    args_.tile_bytes = tile * std::min(span / bytes_, kWidestTile / tile);
    const kernels::CopyParts kernel{.staged = staged,
                                    .axes = std::max(axes_, 2),
                                    .staged_words = staged ? most / kWidestWord + 2 : 1,
                                    .unroll = limits.unroll_for(kWidestWord)};
    const Grid grid{.blocks = ceil_div(span + args_.bounds.begin % kWidestWord, args_.tile_bytes),
                    .shared_bytes = staged ? static_cast<int>(tile + 2 * kWidestWord) : 0,
                    .depth = tile / kernels::kThreads};
    queue.launch({kernel, grid, args_});
  }

  void clear() {
    args_.count = bytes_ = axes_ = 0;
    is_narrow_ = false;
  }

 private:
  kernels::PartsArgs args_{};
  // What they write, the most axes that any has, and whether any has words of under 16 bytes.
  int64_t bytes_ = 0;
  int axes_ = 0;
  bool is_narrow_ = false;
};

// Dense parts that follow one another, for one launch of copy_runs.
class Runs {
 public:
  u32 count() const { return args_.count; }
  void clear() { args_.count = 0; }

  // Returns whether the part could follow the others.
  bool add(const CopyPlan& part) {
    constexpr int64_t kMostBytes = INT32_MAX - (1 << 20);
    const Operand dst = part.walk.operands[kDst];
    const int64_t end = bytes() + part.walk.count() * dst.size();
    if (args_.count == 0) args_.dst = dst.at();
    if (part.pattern != CopyPattern::Dense || args_.count == kernels::kMostRuns ||
        end > kMostBytes || dst.at() != static_cast<std::byte*>(args_.dst) + bytes()) {
      return false;
    }
    args_.src[args_.count] = part.walk.operands[kSrc].at();
    args_.ends[args_.count++] = static_cast<u32>(end);
    return true;
  }

  void launch(Queue& queue) const {
    const int unroll = queue.limits().unroll_for(kWidestWord);
    const int64_t words = ceil_div(bytes(), kWidestWord) + 1;
    queue.launch(
        {kernels::CopyRuns{unroll}, {ceil_div(words, int64_t{kernels::kThreads} * unroll)}, args_});
  }

 private:
  int64_t bytes() const { return args_.count == 0 ? 0 : args_.ends[args_.count - 1]; }

  kernels::RunsArgs args_{};
};

// While all its parts are runs, it holds as many as it can in both forms.
class Launcher final : public PartWriter {
 public:
  explicit Launcher(Queue& queue) : queue_(queue) {}

  void copy(const CopyPlan& part) override {
    const Walk& walk = part.walk;
    if (!part.only_moves() || needs_tiles(part) || !can_share(walk)) return gpu::copy(part, queue_);
    are_runs_ = are_runs_ && runs_.add(part);
    if (parts_.is_full() && !are_runs_) {
      flush();
      are_runs_ = runs_.add(part);
    }
    if (!parts_.is_full()) parts_.add(walk);
  }

  void fill(const FillPlan& part) override {
    if (!can_share(part.walk)) return gpu::fill(part, queue_);
    if (parts_.is_full()) flush();
    are_runs_ = false;
    parts_.set_pattern(part.pattern);
    parts_.add(part.walk);
  }

  void flush() {
    if (parts_.count() == 0) return;
    runs_.count() >= parts_.count() ? runs_.launch(queue_) : parts_.launch(queue_);
    runs_.clear();
    parts_.clear();
    are_runs_ = true;
  }

 private:
  Queue& queue_;
  Parts parts_;
  Runs runs_;
  bool are_runs_ = true;
};

}  // namespace

void join(const JoinPlan& plan, Queue& queue) {
  Launcher launcher(queue);
  plan.write_parts(launcher);
  launcher.flush();
}

}  // namespace strew::gpu
