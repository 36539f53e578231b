// A group's rows are gathered into a tile, whose columns the dense softmax's kernel takes as lines.
// A group that exceeds a tile is summarised in segments, and emitted afterwards.
#include <cstring>

#include "backend/cpu/copy/convert.h"
#include "backend/cpu/index/groups.h"
#include "backend/cpu/kernels/softmax.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/pages.h"

namespace strew::cpu {
namespace {

// Four cache lines of floats from each row, which leaves a tile room for most groups.
constexpr int64_t kWidest = 64;
constexpr int64_t kTileBytes = 64 << 10;
// Fixed, since the result's bits depend on the segments.
constexpr int64_t kMostSegments = 32;
constexpr int64_t kMembersAhead = 16;

using Summaries = std::array<Summary, kWidest>;

/// Runs the tiles of one block of columns, on one thread.
template <typename T>
class GroupTileRunner {
 public:
  GroupTileRunner(const GroupSoftmaxPlan& plan, const Offsets& at, int64_t width)
      : plan_(plan),
        width_(width),
        pitch_(round_up(width, vector_lanes(kWide))),
        rows_(std::ssize(buffer_) / round_up(width, kVectorLanes) / (plan.form.backward ? 2 : 1)),
        read_(kWide, plan.dtype()),
        write_(plan.dtype(), kWide),
        kernel_(softmax_kernel(plan.form, false, kWide, kWide)) {
    for (const int k : {kOut, kInput, kSaved}) {
      memory_[k] = view_of(plan.lines, k, at, plan.lines.axes[0], plan.along);
    }
    // Zero the padding columns, where stale subnormals would be slow to compute with.
    const int64_t used = std::min(rows_, plan.groups.entries) * pitch_;
    std::fill_n(staged(kInput).template row<W>(0), used, 0);
    if (plan.form.backward) std::fill_n(staged(kSaved).template row<W>(0), used, 0);
  }

  int64_t segments_of(Range group) const {
    return std::min(ceil_div(group.size(), rows_), kMostSegments);
  }

  void run_group(Range group) {
    if (group.size() <= rows_) return run(Pass::Whole, group);
    Summaries all;
    for (int64_t s = 0; s < segments_of(group); ++s) merge(all, summarise(group, s));
    for (int64_t s = 0; s < segments_of(group); ++s) emit(group, s, all);
  }

  Summaries summarise(Range group, int64_t segment) {
    Summaries summaries;
    for_each_tile(group, segment, [&](Range members) {
      run(Pass::Summarise, members);
      summaries_.merge_into(summaries.data(), width_);
    });
    return summaries;
  }

  void merge(Summaries& all, const Summaries& later) const {
    for (int64_t c = 0; c < width_; ++c) all[c].merge(later[c]);
  }

  void emit(Range group, int64_t segment, const Summaries& all) {
    summaries_.assign(all.data(), width_);
    for_each_tile(group, segment, [&](Range members) { run(Pass::Emit, members); });
  }

  void fill_ungrouped(Range members) const {
    const T nothing = convert<T>(plan_.form.log && !plan_.form.backward ? -infinity<W>() : 0);
    for (int64_t i = members.begin; i < members.end; ++i) {
      for (int64_t c = 0; c < width_; ++c) memory_[kOut].at<T>(c, position_of(i)) = nothing;
    }
  }

 private:
  using W = Wide<T>;
  static constexpr DType kWide = kSame<W, double> ? DType::Float64 : DType::Float32;

  int64_t position_of(int64_t member) const { return plan_.groups.members[member].position; }

  View2d staged(int k) {
    const bool is_second = k == kSaved && plan_.form.backward;
    return dense_view(&buffer_[is_second ? rows_ * pitch_ : 0], sizeof(W), pitch_);
  }

  template <typename Visit>
  void for_each_tile(Range group, int64_t segment, const Visit& visit) const {
    const Range part = part_of(group.size(), segment, segments_of(group));
    for (int64_t first = part.begin; first < part.end; first += rows_) {
      visit(Range{group.begin + first, group.begin + std::min(first + rows_, part.end)});
    }
  }

  /// Calls `visit(row in the tile, row in memory)` for each member.
  template <typename Visit>
  void for_each_row(int k, View2d tile, Range members, const Visit& visit) const {
    const View2d memory = memory_[k];
    const Member* const all = plan_.groups.members;
    const int64_t last = plan_.groups.entries - 1;
    const int64_t bytes = memory.step == sizeof(T) ? width_ * sizeof(T) : 1;
    for (int64_t i = members.begin; i < members.end; ++i) {
      prefetch_run(memory.row(all[std::min(i + kMembersAhead, last)].position), bytes);
      visit(tile.from(0, i - members.begin), memory.from(0, all[i].position));
    }
  }

  /// A call of the converter for each row would cost more than the elements of most.
  template <bool kReads>
  void move_rows(int k, View2d tile, Range members) const {
    using To = Select<kReads, W, T>;
    using From = Select<kReads, T, W>;
    constexpr int64_t kWord = kWidestWord / sizeof(T);
    const int64_t width = width_;
    const auto each = [&](const auto& move) {
      for_each_row(k, tile, members, [&](View2d staged, View2d stored) {
        kReads ? move(staged, stored) : move(stored, staged);
      });
    };
    if (kSame<T, W> && memory_[k].step == sizeof(T) && width >= kWord) {
      each([=](View2d to, View2d from) {
        for (int64_t c = 0; c < width; c += kWord) {
          const int64_t first = std::min(c, width - kWord);
          std::memcpy(to.row<T>(0) + first, from.row<T>(0) + first, kWidestWord);
        }
      });
    } else if (width == 1) {
      each([](View2d to, View2d from) { *to.row<To>(0) = convert<To>(*from.row<From>(0)); });
    } else if (width < kVectorLanes) {
      each([=](View2d to, View2d from) {
        for (int64_t c = 0; c < width; ++c) to.at<To>(c, 0) = convert<To>(from.at<From>(c, 0));
      });
    } else {
      each([&](View2d to, View2d from) { (kReads ? read_ : write_)(to, from, {width}); });
    }
  }

  void run(Pass pass, Range members) {
    const std::array views{staged(kOut), staged(kInput), staged(kSaved)};
    move_rows<true>(kInput, views[kInput], members);
    if (plan_.form.backward) move_rows<true>(kSaved, views[kSaved], members);
    auto& [peaks, totals] = summaries_;
    kernel_({.shape = {pitch_, members.size()},
             .layers = 1,
             .pass = pass,
             .views = {{{views[kOut]}, {views[kInput]}, {views[kSaved]}}},
             .ahead = {},
             .exponentials = views[kOut],
             .peaks = &peaks,
             .totals = &totals,
             .safe = plan_.form.safe});
    if (pass != Pass::Summarise) move_rows<false>(kOut, views[kOut], members);
  }

  alignas(kCacheLine) std::array<W, kTileBytes / sizeof(W)> buffer_;
  TileSummaries<W, kWidest> summaries_;
  const GroupSoftmaxPlan& plan_;
  int64_t width_;
  int64_t pitch_;
  int64_t rows_;
  std::array<View2d, 3> memory_;
  Converter read_;
  Converter write_;
  SoftmaxKernel kernel_;
};

template <typename T>
void run_groups(const GroupSoftmaxPlan& plan, const Stream& stream) {
  using Runner = GroupTileRunner<T>;
  const Member* const members = plan.groups.members;
  const auto kept = kept_members({members, members + plan.groups.entries}, plan.groups.size);
  const int64_t widest = std::min(plan.lines.axes[0].extent, kWidest);
  const LaneBlocks blocks(plan.lines, {widest});
  const double cost = round_up(widest, kVectorLanes) * kSoftmaxCost;

  const auto run_shared = [&](Range group) {
    blocks.for_each({0, blocks.count()}, [&](const Offsets& at, Shape2d block) {
      const Runner first(plan, at, block.columns);
      const int64_t segments = first.segments_of(group);
      const int tasks = task_count(stream, segments, cost * group.size());
      std::array<Summaries, kMostSegments> parts;
      run_jobs(stream, tasks, segments,
               [&](int64_t s) { parts[s] = Runner(plan, at, block.columns).summarise(group, s); });
      Summaries all;
      for (int64_t s = 0; s < segments; ++s) first.merge(all, parts[s]);
      run_jobs(stream, tasks, segments,
               [&](int64_t s) { Runner(plan, at, block.columns).emit(group, s, all); });
    });
  };
  const auto run_owned = [&](const GroupJob& job) {
    blocks.for_each(job.blocks, [&](const Offsets& at, Shape2d block) {
      Runner runner(plan, at, block.columns);
      for (Range group{0, job.members.begin}; group.end < job.members.end;) {
        group = group_from(members, group.end, job.members.end);
        if (group.size() <= job.longest) runner.run_group(group);
      }
    });
  };
  // Tasks share only a group that takes two passes anyway, so sharing changes no bit.
  constexpr int64_t kMostRows = kTileBytes / sizeof(float) / kVectorLanes;
  schedule_groups(kept, blocks.count(), cost, kMostRows, stream, run_shared, run_owned);

  const int64_t skipped = plan.groups.entries - std::ssize(kept);
  if (skipped == 0) return;
  parallel_for(stream, skipped, cost * skipped * blocks.count(), [&](Range range) {
    blocks.for_each({0, blocks.count()}, [&](const Offsets& at, Shape2d block) {
      Runner(plan, at, block.columns)
          .fill_ungrouped({std::ssize(kept) + range.begin, std::ssize(kept) + range.end});
    });
  });
}

}  // namespace

void Operators::softmax_groups(const GroupSoftmaxPlan& plan, const Stream& stream) {
  const HostKernel kernel("softmax_groups");
  Walk all = plan.lines;
  all.add(plan.along);
  const OutputPages output(all, 0, Writers::Interleaved, stream);  // Scattered rows never stream.
  visit_float(plan.dtype(), [&]<typename T> { run_groups<T>(plan, stream); });
}

}  // namespace strew::cpu
