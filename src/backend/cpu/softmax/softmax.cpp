// Divides a softmax among tasks. A band is the neighbouring lines that one tile holds. Lines that
// are longer than a tile are summarised first and emitted afterwards. If there are too few bands
// for all the tasks, each is cut into segments.
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/bands.h"
#include "backend/cpu/runtime/pages.h"
#include "backend/cpu/runtime/scratch.h"
#include "backend/cpu/softmax/tiling.h"
#include "core/arithmetic.h"

namespace strew::cpu {
namespace {

// Enough for the cores of one socket. It is fixed, since the result's bits depend on the segments.
constexpr int64_t kFewestJobs = 64;
// A tile of fewer elements costs more to set up than to run.
constexpr int64_t kTinyTile = 1024;

using Summaries = std::array<Summary, kMostCutLines>;

template <typename W>
class TiledSoftmax {
 public:
  TiledSoftmax(const SoftmaxPlan& plan, const Stream& stream)
      : plan_(plan),
        stream_(stream),
        tiling_(plan, parts_of(plan)),
        bands_(plan.lines, tiling_.lines),
        segments_(std::min(ceil_div(kFewestJobs, bands_.count()), tiling_.cuts)) {}

  void run() {
    const int64_t jobs = bands_.count() * segments_;
    tasks_ = task_count(stream_, jobs, cost_of(plan_));
    const int64_t summary_bytes =
        segments_ > 1 ? jobs * tiling_.lines.columns * sizeof(Summary) : 0;
    HostScratch scratch(tasks_ * tiling_.bytes + summary_bytes, stream_);
    scratch_ = scratch.data();
    prepare();

    if (tiling_.cuts == 1) {
      return run_parts(stream_, tasks_, jobs, [&](int64_t task, Range bands) {
        const TileRunner runner = runner_of(task);
        bands_.for_each(bands, [&](const Offsets& at, Shape2d lines) {
          runner.run(Pass::Whole, at, lines, {0, plan_.along.extent});
        });
      });
    }
    if (segments_ == 1) {
      return for_each_job([&](const TileRunner& runner, int64_t job) {
        Summaries summaries;
        summarise(runner, job, summaries.data());
        emit(runner, job, summaries.data());
      });
    }
    auto* const all = reinterpret_cast<Summary*>(scratch_ + tasks_ * tiling_.bytes);
    const auto summaries_of = [&](int64_t job) { return all + job * tiling_.lines.columns; };
    for_each_job(
        [&](const TileRunner& runner, int64_t job) { summarise(runner, job, summaries_of(job)); });
    for (int64_t job = 0; job < jobs; ++job) {
      if (job % segments_ == 0) continue;
      const int64_t width = band_at(job / segments_).width;
      for (int64_t line = 0; line < width; ++line) {
        summaries_of(job - job % segments_)[line].merge(summaries_of(job)[line]);
      }
    }
    for_each_job([&](const TileRunner& runner, int64_t job) {
      emit(runner, job, summaries_of(job - job % segments_));
    });
  }

 private:
  static double cost_of(const SoftmaxPlan& plan) {
    // Reducing a row across a vector's lanes takes as long as this many elements.
    constexpr int64_t kRowCost = 16;
    const bool reduces = plan.has_rows() && plan.along.extent >= kVectorLanes;
    const double elements = plan.along.extent + (reduces ? kRowCost : 0);
    return elements * plan.lines.count() * kSoftmaxCost * sizeof(W) / sizeof(float);
  }

  // Not the number of threads: a tile's last vector may keep another of two NaNs than the rest.
  static int parts_of(const SoftmaxPlan& plan) {
    constexpr double kPartBytes = 128 << 10;
    constexpr double kMostParts = 16;
    return static_cast<int>(std::clamp(cost_of(plan) / kPartBytes, 1.0, kMostParts));
  }

  void prepare() {
    Walk all = plan_.lines;
    all.add(plan_.along);
    const Writers writers = plan_.has_rows() ? Writers::Disjoint : Writers::Interleaved;
    output_.emplace(all, 0, writers, stream_);
  }

  TileRunner runner_of(int64_t task) const {
    return {plan_, tiling_, scratch_ + task * tiling_.bytes};
  }

  template <typename Body>
  void for_each_job(const Body& body) const {
    run_parts(stream_, tasks_, bands_.count() * segments_, [&](int64_t task, Range jobs) {
      const TileRunner runner = runner_of(task);
      for (int64_t job = jobs.begin; job < jobs.end; ++job) body(runner, job);
    });
  }

  // Lines that are cut have one layer.
  Band band_at(int64_t number) const {
    Band band{};
    bands_.for_each({number, number + 1},
                    [&](const Offsets& at, Shape2d lines) { band = {at, lines.columns}; });
    return band;
  }

  template <typename Visit>
  void for_each_span(int64_t job, const Visit& visit) const {
    const Range cuts = part_of(tiling_.cuts, job % segments_, segments_);
    for (int64_t cut = cuts.begin; cut < cuts.end; ++cut) {
      visit(part_of(plan_.along.extent, cut, tiling_.cuts));
    }
  }

  void summarise(const TileRunner& runner, int64_t job, Summary* summaries) const {
    const Band band = band_at(job / segments_);
    std::fill_n(summaries, band.width, Summary{});
    TileSummaries<W, kMostCutLines> tile;
    for_each_span(job, [&](Range span) {
      runner.run(Pass::Summarise, band.at, {band.width}, span, &tile.peaks, &tile.totals);
      tile.merge_into(summaries, band.width);
    });
  }

  void emit(const TileRunner& runner, int64_t job, const Summary* summaries) const {
    const Band band = band_at(job / segments_);
    TileSummaries<W, kMostCutLines> tile;
    tile.assign(summaries, band.width);
    for_each_span(job, [&](Range span) {
      runner.run(Pass::Emit, band.at, {band.width}, span, &tile.peaks, &tile.totals);
    });
  }

  const SoftmaxPlan& plan_;
  const Stream& stream_;
  Tiling tiling_;
  LaneBlocks bands_;
  int64_t segments_;
  int tasks_ = 1;
  std::optional<OutputPages> output_;
  std::byte* scratch_ = nullptr;
};

// A tile spans the first two axes of the lines. If that makes it tiny, the longest is the second.
SoftmaxPlan with_wide_bands(const SoftmaxPlan& given) {
  SoftmaxPlan plan = given;
  auto& axes = plan.lines.axes;
  if (axes.size() > 2 && shape_of(plan.lines).area() < kTinyTile / plan.along.extent) {
    std::swap(axes[1], *std::ranges::max_element(axes.begin() + 1, axes.end(), {}, &Axis::extent));
  }
  return plan;
}

}  // namespace

void Operators::softmax(const SoftmaxPlan& plan, const Stream& stream) {
  const HostKernel kernel("softmax_tiles");
  const SoftmaxPlan banded = with_wide_bands(plan);
  plan.lines.operands[kInput].dtype == DType::Float64 ? TiledSoftmax<double>(banded, stream).run()
                                                      : TiledSoftmax<float>(banded, stream).run();
}

}  // namespace strew::cpu
