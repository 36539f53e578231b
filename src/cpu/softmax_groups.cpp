// A group's rows are collected into a tile, whose columns the dense softmax's kernel takes as
// lines. A group that outgrows a tile is measured in segments, and emitted afterwards.
#include "cpu/convert.h"
#include "cpu/families.h"
#include "cpu/groups.h"
#include "cpu/kernels/softmax.h"
#include "cpu/measure.h"
#include "cpu/pages.h"

namespace strew::cpu {
namespace {

// Four cache lines of floats from each row, which leaves a tile room for most groups.
constexpr int64_t kWidest = 64;
constexpr int64_t kTileBytes = 64 << 10;
// The bits depend on the segments, so threads do not count.
constexpr int64_t kMostSegments = 32;
constexpr int64_t kMembersAhead = 16;

using Measures = std::array<Measure, kWidest>;

/// Runs the tiles of one block of columns, on one thread.
template <typename T>
class GroupTiles {
 public:
  GroupTiles(const GroupSoftmaxPlan& plan, const Offsets& at, int64_t width)
      : plan_(plan),
        width_(width),
        pitch_(round_up(width, kMostLanes)),
        rows_(std::ssize(buffer_) / pitch_ / (plan.form.backward ? 2 : 1)),
        read_(kWide, plan.dtype()),
        write_(plan.dtype(), kWide),
        kernel_(softmax_kernel(plan.form, false, kWide, kWide)) {
    for (const int k : {kOut, kInput, kSaved}) {
      memory_[k] = grid_of(plan.lines, k, at, plan.lines.axes[0], plan.along);
    }
    // The columns that pad a tile must hold nothing that is slow to compute with.
    const int64_t used = std::min(rows_, plan.groups.entries) * pitch_;
    std::fill_n(staged(kInput).template row<W>(0), used, 0);
    if (plan.form.backward) std::fill_n(staged(kSaved).template row<W>(0), used, 0);
  }

  int64_t segments_of(Range group) const {
    return std::min(ceil_div(group.size(), rows_), kMostSegments);
  }

  void run_group(Range group) {
    if (group.size() <= rows_) return run(Pass::Whole, group);
    Measures all;
    for (int64_t s = 0; s < segments_of(group); ++s) merge(all, measure(group, s));
    for (int64_t s = 0; s < segments_of(group); ++s) emit(group, s, all);
  }

  Measures measure(Range group, int64_t segment) {
    Measures measures;
    for_each_tile(group, segment, [&](Range members) {
      run(Pass::Measure, members);
      for (int64_t c = 0; c < width_; ++c) measures[c].add({peaks_[c], totals_[c]});
    });
    return measures;
  }

  void merge(Measures& all, const Measures& later) const {
    for (int64_t c = 0; c < width_; ++c) all[c].add(later[c]);
  }

  void emit(Range group, int64_t segment, const Measures& all) {
    for (int64_t c = 0; c < width_; ++c) {
      peaks_[c] = static_cast<W>(all[c].peak);
      totals_[c] = static_cast<W>(all[c].total);
    }
    for_each_tile(group, segment, [&](Range members) { run(Pass::Emit, members); });
  }

  /// For members that have no group.
  void blank(Range members) const {
    const T nothing = convert<T>(plan_.form.log && !plan_.form.backward ? -infinity<W>() : 0);
    for (int64_t i = members.begin; i < members.end; ++i) {
      for (int64_t c = 0; c < width_; ++c) memory_[kOut].at<T>(c, position_of(i)) = nothing;
    }
  }

 private:
  using W = Wide<T>;
  static constexpr DType kWide = kSame<W, double> ? DType::Float64 : DType::Float32;

  int64_t position_of(int64_t member) const { return plan_.groups.members[member].position; }

  Grid staged(int k) {
    const bool is_second = k == kSaved && plan_.form.backward;
    return dense_grid(&buffer_[is_second ? rows_ * pitch_ : 0], sizeof(W), pitch_);
  }

  template <typename Visit>
  void for_each_tile(Range group, int64_t segment, const Visit& visit) const {
    const Range part = share_of(group.size(), segment, segments_of(group));
    for (int64_t first = part.begin; first < part.end; first += rows_) {
      visit(Range{group.begin + first, group.begin + std::min(first + rows_, part.end)});
    }
  }

  // A call for each row would cost more than a narrow row's elements.
  template <typename To, typename From>
  void move_row(const Converter& converter, const Grid& to, const Grid& from) const {
    if (width_ >= kMostLanes) return converter(to, from, {width_});
    for (int64_t c = 0; c < width_; ++c) to.at<To>(c, 0) = convert<To>(from.at<From>(c, 0));
  }

  // GCC drops the calls to a function that only prefetches, unless it is inlined first.
  [[gnu::always_inline]] void fetch(int k, int64_t member) const {
    const int64_t later = std::min(member + kMembersAhead, plan_.groups.entries - 1);
    const Grid& grid = memory_[k];
    prefetch_run(grid.row(position_of(later)), grid.step == sizeof(T) ? width_ * sizeof(T) : 1);
  }

  void run(Pass pass, Range members) {
    const std::array grids{staged(kOut), staged(kInput), staged(kSaved)};
    for (int k = kInput; k <= (plan_.form.backward ? kSaved : kInput); ++k) {
      for (int64_t i = members.begin; i < members.end; ++i) {
        fetch(k, i);
        move_row<W, T>(read_, grids[k].from(0, i - members.begin),
                       memory_[k].from(0, position_of(i)));
      }
    }
    kernel_(
        {{pitch_, members.size()}, pass, grids, 0, nullptr, &peaks_, &totals_, plan_.form.safe});
    if (pass == Pass::Measure) return;
    for (int64_t i = members.begin; i < members.end; ++i) {
      fetch(kOut, i);
      move_row<T, W>(write_, memory_[kOut].from(0, position_of(i)),
                     grids[kOut].from(0, i - members.begin));
    }
  }

  alignas(kCacheLine) std::array<W, kTileBytes / sizeof(W)> buffer_;
  std::array<W, kWidest> peaks_{};
  std::array<W, kWidest> totals_{};
  const GroupSoftmaxPlan& plan_;
  int64_t width_;
  int64_t pitch_;
  int64_t rows_;
  std::array<Grid, 3> memory_;
  Converter read_;
  Converter write_;
  SoftmaxKernel kernel_;
};

template <typename T>
void run_groups(const GroupSoftmaxPlan& plan, const Stream& stream) {
  using Tiles = GroupTiles<T>;
  const Member* const members = plan.groups.members;
  const auto kept = kept_members({members, members + plan.groups.entries}, plan.groups.size);
  const int64_t widest = std::min(plan.lines.axes[0].extent, kWidest);
  const LaneBlocks blocks(plan.lines, {widest});
  const double cost = round_up(widest, kMostLanes) * kSoftmaxCost;

  const auto share = [&](Range group) {
    blocks.for_each({0, blocks.count()}, [&](const Offsets& at, Sheet block) {
      const Tiles first(plan, at, block.count);
      const int64_t segments = first.segments_of(group);
      const int tasks = task_count(stream, segments, cost * group.size());
      std::array<Measures, kMostSegments> parts;
      run_jobs(stream, tasks, segments,
               [&](int64_t s) { parts[s] = Tiles(plan, at, block.count).measure(group, s); });
      Measures all;
      for (int64_t s = 0; s < segments; ++s) first.merge(all, parts[s]);
      run_jobs(stream, tasks, segments,
               [&](int64_t s) { Tiles(plan, at, block.count).emit(group, s, all); });
    });
  };
  const auto own = [&](const GroupJob& job) {
    blocks.for_each(job.blocks, [&](const Offsets& at, Sheet block) {
      Tiles tiles(plan, at, block.count);
      for (Range group{0, job.members.begin}; group.end < job.members.end;) {
        group = group_from(members, group.end, job.members.end);
        if (group.size() <= job.longest) tiles.run_group(group);
      }
    });
  };
  // Only a group that outgrows every tile is shared, so that sharing changes no bit.
  constexpr int64_t kMostRows = kTileBytes / sizeof(float) / kMostLanes;
  share_out(kept, blocks.count(), cost, kMostRows, stream, share, own);

  const int64_t skipped = plan.groups.entries - std::ssize(kept);
  if (skipped == 0) return;
  parallel_for(stream, skipped, cost * skipped * blocks.count(), [&](Range range) {
    blocks.for_each({0, blocks.count()}, [&](const Offsets& at, Sheet block) {
      Tiles(plan, at, block.count)
          .blank({std::ssize(kept) + range.begin, std::ssize(kept) + range.end});
    });
  });
}

}  // namespace

void softmax_groups(const GroupSoftmaxPlan& plan, const Stream& stream) {
  const HostKernel kernel("softmax_groups");
  Walk all = plan.lines;
  all.add(plan.along);
  prepare_output(all, 0, Writers::Mingled, stream);  // Rows at random are never streamed.
  visit_float(plan.dtype(), [&]<typename T> { run_groups<T>(plan, stream); });
}

}  // namespace strew::cpu
