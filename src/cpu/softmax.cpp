// Shares out a softmax. A band is the neighbouring lines that one tile holds. If lines are longer
// than a tile, they are measured first and emitted afterwards, and if there are too few bands for
// all the tasks, each is cut into segments.
#include "core/arithmetic.h"
#include "cpu/backend.h"
#include "cpu/families.h"
#include "cpu/measure.h"
#include "cpu/pages.h"
#include "cpu/tiles.h"

namespace strew::cpu {
namespace {

// Enough for the cores of one socket. The bits depend on the segments, so threads do not count.
constexpr int64_t kFewestJobs = 64;
// A tile of fewer elements costs more to set up than to run.
constexpr int64_t kTinyTile = 64;

using Measures = std::array<Measure, kMostCutLines>;

template <typename W>
class Softmax {
 public:
  Softmax(const SoftmaxPlan& plan, const Stream& stream)
      : plan_(plan),
        stream_(stream),
        tiling_(plan),
        bands_per_run_(ceil_div(plan.lines.axes[0].extent, tiling_.lines)),
        bands_(plan.lines.count() / plan.lines.axes[0].extent * bands_per_run_),
        segments_(std::min(ceil_div(kFewestJobs, bands_), tiling_.cuts)) {}

  void run() {
    const int64_t jobs = bands_ * segments_;
    const double elements = static_cast<double>(plan_.lines.count()) * plan_.along.extent;
    tasks_ = task_count(stream_, jobs, elements * kSoftmaxCost);
    const int64_t measure_bytes = segments_ > 1 ? jobs * tiling_.lines * sizeof(Measure) : 0;
    const Scratch scratch(tasks_ * tiling_.bytes + measure_bytes, stream_, backend());
    scratch_ = scratch.data();
    prepare(elements);

    if (tiling_.cuts == 1) {
      return for_each_job([&](const Tiles& tiles, int64_t job) {
        const Band band = band_at(job);
        tiles.run(Pass::Whole, band.at, band.lines, {0, plan_.along.extent});
      });
    }
    if (segments_ == 1) {
      return for_each_job([&](const Tiles& tiles, int64_t job) {
        Measures measures;
        measure(tiles, job, measures.data());
        emit(tiles, job, measures.data());
      });
    }
    auto* const all = reinterpret_cast<Measure*>(scratch_ + tasks_ * tiling_.bytes);
    const auto measures_of = [&](int64_t job) { return all + job * tiling_.lines; };
    for_each_job([&](const Tiles& tiles, int64_t job) { measure(tiles, job, measures_of(job)); });
    for (int64_t job = 0; job < jobs; ++job) {
      if (job % segments_ == 0) continue;
      for (int64_t line = 0; line < band_at(job / segments_).lines; ++line) {
        measures_of(job - job % segments_)[line].add(measures_of(job)[line]);
      }
    }
    for_each_job([&](const Tiles& tiles, int64_t job) {
      emit(tiles, job, measures_of(job - job % segments_));
    });
  }

 private:
  struct Band {
    Offsets at;
    int64_t lines;
  };

  struct Numbers {
    std::array<W, kMostCutLines> peaks{};
    std::array<W, kMostCutLines> totals{};
  };

  void prepare(double elements) {
    Walk all = plan_.lines;
    all.add(plan_.along);
    const int inputs = plan_.form.backward ? 2 : 1;
    const double traffic =
        elements * (all.operands[kOut].size() + inputs * all.operands[kInput].size());
    stores_ =
        prepare_output(all, traffic, plan_.has_rows() ? Writers::Apart : Writers::Mingled, stream_);
  }

  template <typename Body>
  void for_each_job(const Body& body) const {
    run_shares(stream_, tasks_, bands_ * segments_, [&](int64_t task, Range jobs) {
      const Tiles tiles(plan_, tiling_, stores_, scratch_ + task * tiling_.bytes);
      for (int64_t job = jobs.begin; job < jobs.end; ++job) body(tiles, job);
      finish_stores(stores_);
    });
  }

  Band band_at(int64_t number) const {
    const int64_t extent = plan_.lines.axes[0].extent;
    const int64_t first = number % bands_per_run_ * tiling_.lines;
    return {offsets_of(plan_.lines, number / bands_per_run_ * extent + first),
            std::min(tiling_.lines, extent - first)};
  }

  template <typename Visit>
  void for_each_span(int64_t job, const Visit& visit) const {
    const Range cuts = share_of(tiling_.cuts, job % segments_, segments_);
    for (int64_t cut = cuts.begin; cut < cuts.end; ++cut) {
      visit(share_of(plan_.along.extent, cut, tiling_.cuts));
    }
  }

  void measure(const Tiles& tiles, int64_t job, Measure* measures) const {
    const Band band = band_at(job / segments_);
    std::fill_n(measures, band.lines, Measure{});
    Numbers numbers;
    for_each_span(job, [&](Range span) {
      tiles.run(Pass::Measure, band.at, band.lines, span, &numbers.peaks, &numbers.totals);
      for (int64_t i = 0; i < band.lines; ++i)
        measures[i].add({numbers.peaks[i], numbers.totals[i]});
    });
  }

  void emit(const Tiles& tiles, int64_t job, const Measure* measures) const {
    const Band band = band_at(job / segments_);
    Numbers numbers;
    for (int64_t i = 0; i < band.lines; ++i) {
      numbers.peaks[i] = static_cast<W>(measures[i].peak);
      numbers.totals[i] = static_cast<W>(measures[i].total);
    }
    for_each_span(job, [&](Range span) {
      tiles.run(Pass::Emit, band.at, band.lines, span, &numbers.peaks, &numbers.totals);
    });
  }

  const SoftmaxPlan& plan_;
  const Stream& stream_;
  Tiling tiling_;
  int64_t bands_per_run_;
  int64_t bands_;
  int64_t segments_;
  int tasks_ = 1;
  Stores stores_ = Stores::Cached;
  std::byte* scratch_ = nullptr;
};

// A tile spans the first axis of the lines, so a longer one takes its place if it holds very few.
SoftmaxPlan with_wide_bands(const SoftmaxPlan& given) {
  SoftmaxPlan plan = given;
  const int64_t lines = given.lines.axes[0].extent;
  if (lines < kMostLanes && lines * given.along.extent < kTinyTile) {
    auto& axes = plan.lines.axes;
    std::swap(axes[0], *std::ranges::max_element(axes, {}, &Axis::extent));
  }
  return plan;
}

}  // namespace

void softmax(const SoftmaxPlan& plan, const Stream& stream) {
  const HostKernel kernel("softmax_tiles");
  const SoftmaxPlan banded = with_wide_bands(plan);
  plan.lines.operands[kInput].dtype == DType::Float64 ? Softmax<double>(banded, stream).run()
                                                      : Softmax<float>(banded, stream).run();
}

}  // namespace strew::cpu
