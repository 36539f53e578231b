// Divides a softmax among tasks. A band is the neighbouring lines that one tile holds. Lines that
// are longer than a tile are summarised first and emitted afterwards. If there are too few bands
// for all the tasks, each is cut into segments.
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/pages.h"
#include "backend/cpu/softmax/tiling.h"
#include "core/arithmetic.h"

namespace strew::cpu {
namespace {

// Enough for the cores of one socket. It is fixed, since the result's bits depend on the segments.
constexpr int64_t kFewestJobs = 64;
// A tile of fewer elements costs more to set up than to run.
constexpr int64_t kTinyTile = 64;

using Summaries = std::array<Summary, kMostCutLines>;

template <typename W>
class TiledSoftmax {
 public:
  TiledSoftmax(const SoftmaxPlan& plan, const Stream& stream)
      : plan_(plan),
        stream_(stream),
        tiling_(plan),
        bands_(band_count(plan.lines, tiling_.lines)),
        segments_(std::min(ceil_div(kFewestJobs, bands_), tiling_.cuts)) {}

  void run() {
    const int64_t jobs = bands_ * segments_;
    const double elements = static_cast<double>(plan_.lines.count()) * plan_.along.extent;
    tasks_ = task_count(stream_, jobs, elements * kSoftmaxCost);
    const int64_t summary_bytes = segments_ > 1 ? jobs * tiling_.lines * sizeof(Summary) : 0;
    const Scratch scratch(tasks_ * tiling_.bytes + summary_bytes, stream_, backend()->runtime);
    scratch_ = scratch.data();
    prepare(elements);

    if (tiling_.cuts == 1) {
      return for_each_job([&](const TileRunner& runner, int64_t job) {
        const Band band = band_at(job);
        runner.run(Pass::Whole, band.at, band.width, {0, plan_.along.extent});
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
    const auto summaries_of = [&](int64_t job) { return all + job * tiling_.lines; };
    for_each_job(
        [&](const TileRunner& runner, int64_t job) { summarise(runner, job, summaries_of(job)); });
    for (int64_t job = 0; job < jobs; ++job) {
      if (job % segments_ == 0) continue;
      for (int64_t line = 0; line < band_at(job / segments_).width; ++line) {
        summaries_of(job - job % segments_)[line].merge(summaries_of(job)[line]);
      }
    }
    for_each_job([&](const TileRunner& runner, int64_t job) {
      emit(runner, job, summaries_of(job - job % segments_));
    });
  }

 private:
  void prepare(double elements) {
    Walk all = plan_.lines;
    all.add(plan_.along);
    const int inputs = plan_.form.backward ? 2 : 1;
    const double traffic =
        elements * (all.operands[kOut].size() + inputs * all.operands[kInput].size());
    const Writers writers = plan_.has_rows() ? Writers::Disjoint : Writers::Interleaved;
    stores_ = output_.emplace(all, traffic, writers, stream_).stores();
  }

  template <typename Body>
  void for_each_job(const Body& body) const {
    run_parts(stream_, tasks_, bands_ * segments_, [&](int64_t task, Range jobs) {
      const TileRunner runner(plan_, tiling_, stores_, scratch_ + task * tiling_.bytes);
      for (int64_t job = jobs.begin; job < jobs.end; ++job) body(runner, job);
      finish_stores(stores_);
    });
  }

  Band band_at(int64_t number) const { return band_of(plan_.lines, tiling_.lines, number); }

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
      runner.run(Pass::Summarise, band.at, band.width, span, &tile.peaks, &tile.totals);
      tile.merge_into(summaries, band.width);
    });
  }

  void emit(const TileRunner& runner, int64_t job, const Summary* summaries) const {
    const Band band = band_at(job / segments_);
    TileSummaries<W, kMostCutLines> tile;
    tile.assign(summaries, band.width);
    for_each_span(job, [&](Range span) {
      runner.run(Pass::Emit, band.at, band.width, span, &tile.peaks, &tile.totals);
    });
  }

  const SoftmaxPlan& plan_;
  const Stream& stream_;
  Tiling tiling_;
  int64_t bands_;
  int64_t segments_;
  int tasks_ = 1;
  std::optional<OutputPages> output_;
  Stores stores_ = Stores::Cached;
  std::byte* scratch_ = nullptr;
};

// A tile spans the first axis of the lines. If that makes it tiny, the longest axis goes first.
SoftmaxPlan with_wide_bands(const SoftmaxPlan& given) {
  SoftmaxPlan plan = given;
  const int64_t lines = given.lines.axes[0].extent;
  if (lines < kVectorLanes && lines * given.along.extent < kTinyTile) {
    auto& axes = plan.lines.axes;
    std::swap(axes[0], *std::ranges::max_element(axes, {}, &Axis::extent));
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
