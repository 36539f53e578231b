// Scatters entry by entry through private bins, or else straight into the table.
//
// Private bins cut each lane's entries into parts, which are merged in order. Where that order
// could change the bits, the number of parts follows from the shape alone.
#include "backend/cpu/index/scatter_lanes.h"
#include "backend/cpu/kernels/folds.h"
#include "backend/cpu/runtime/scratch.h"
#include "core/arithmetic.h"

namespace strew::cpu {
namespace {

// Enough jobs for the cores of one socket.
constexpr int64_t kMostJobs = 64;
constexpr int64_t kPartEntries = 32 << 10;
// With more bins than this for each entry, sorting is the cheaper way to stage.
constexpr int64_t kBinsPerEntry = 32;

// A complex product is changed even by a total that is the identity.
bool needs_counts(const ScatterPlan& plan) {
  return plan.needs_counts() || (is_complex(plan.dtype()) && !plan.sums());
}

// A band is some neighbouring lanes. Each part of its entries has `replicas_` tables of totals, and
// then as many of counts if those are needed.
class PrivateBins {
 public:
  PrivateBins(const ScatterPlan& plan, const Walk& lanes, const Scatterer& scatterer,
              const Stream& stream)
      : plan_(plan),
        lanes_(lanes),
        scatterer_(scatterer),
        stream_(stream),
        wide_(wide_dtype(plan.dtype())),
        counts_(needs_counts(plan)) {
    const int64_t entries = plan.entries.extent;
    const int64_t bins = plan.table.bound;
    if (plan.options.reduce == Reduce::Set || plan.table.has_gaps || bins / kBinsPerEntry > entries)
      return;
    const int64_t fewest = scatterer.is_interleaved() ? kFewestLanes : 1;
    width_ = std::min(std::max(kBandArea / std::max(entries, bins), fewest), lanes.axes[0].extent);
    bands_ = band_count(lanes, width_);

    const int64_t cell_bytes = size_of(wide_) + (counts_ ? kCountBytes : 0);
    const int64_t budget = scratch_budget(plan);
    if (bins > budget / (width_ * cell_bytes) - kCacheLine) return;
    total_bytes_ = table_bytes(width_ * bins, size_of(wide_));
    count_bytes_ = counts_ ? table_bytes(width_ * bins, kCountBytes) : 0;
    const int64_t tables = budget / (total_bytes_ + count_bytes_);

    parts_ = floor_pow2(
        std::max<int64_t>(std::min({kMostJobs / bands_, entries / bins / kEntriesPerBin,
                                    entries / ceil_div(kPartEntries, width_), tables / bands_}),
                          1));
    const bool is_in_order = has_documented_order(plan);
    // So many bands across the rows are jobs enough, and a direct scatter reads the rows whole.
    const bool is_wide = scatterer.is_interleaved() && bands_ >= kMostJobs / 4;
    if (is_in_order || (is_wide && !has_small_table(plan))) parts_ = 1;
    if (!plan.is_order_sensitive()) parts_ = std::min<int64_t>(parts_, concurrency(stream));
    // Replicas would change which of -0.0 and +0.0 wins as an extreme.
    const bool can_replicate = plan.is_order_sensitive() || is_integral(plan.dtype());
    if (can_replicate && !is_in_order && !scatterer.is_interleaved() &&
        tables / kReplicas >= (parts_ > 1 ? bands_ * parts_ : 1)) {
      replicas_ = replicas_for(plan, entries / parts_, cell_bytes);
    }
    tasks_ =
        task_count(stream, std::min(bands_ * parts_, tables / replicas_), cost_of_entries(plan));
  }

  bool fits() const { return parts_ > 0; }
  /// Whether the bins gain anything over a direct scatter.
  bool is_worthwhile() const { return parts_ * replicas_ > 1; }

  void run(const Start& start) const {
    const int64_t part_bytes = replicas_ * (total_bytes_ + count_bytes_);
    HostScratch scratch((parts_ > 1 ? bands_ * parts_ : tasks_) * part_bytes, stream_);
    start();
    const HostKernel kernel("scatter_bins");
    const int64_t bins = plan_.table.bound;
    if (parts_ == 1) {
      return run_parts(stream_, tasks_, bands_, [&](int64_t task, Range bands) {
        std::byte* const own = scratch.data() + task * part_bytes;
        for (int64_t number = bands.begin; number < bands.end; ++number) {
          const Band band = band_at(number);
          fill_part(band, 0, own);
          settle(band, {0, bins}, own);
        }
      });
    }
    run_jobs(stream_, tasks_, bands_ * parts_, [&](int64_t job) {
      fill_part(band_at(job / parts_), job % parts_, scratch.data() + job * part_bytes);
    });
    parallel_for_fixed(stream_, bands_ * bins, bands_ * parts_ * part_bytes, [&](Range range) {
      for (int64_t band = range.begin / bins; band * bins < range.end; ++band) {
        const int64_t first = band * bins;
        settle(band_at(band),
               {std::max<int64_t>(range.begin - first, 0), std::min(range.end - first, bins)},
               scratch.data() + band * parts_ * part_bytes);
      }
    });
  }

 private:
  Band band_at(int64_t number) const { return band_in_order(lanes_, width_, number); }

  // Whether a bin's lanes are neighbours in the private tables, as they are in the table itself.
  bool lies_across(const Band& band) const {
    return band.width > 1 && std::abs(lanes_.axes[0].stride[kTable]) < std::abs(plan_.table.stride);
  }

  void fill_part(const Band& band, int64_t part, std::byte* tables) const {
    const int64_t bins = plan_.table.bound;
    const auto cleared = [&](std::byte* first, int64_t bytes, int size, const Value& identity) {
      move_2d({first, size, bytes}, broadcast_view(&identity), {band.width * bins, replicas_},
              size);
      const bool across = lies_across(band);
      return TableLines{scatterer_.starts_of(first, across ? size : bins * size),
                        across ? band.width * size : size, replicas_ > 1 ? bytes : 0};
    };
    const Range entries = part_of(plan_.entries.extent, part, parts_);
    const Offsets at = advanced(band.at, plan_.entries, entries.begin);
    const Shape2d shape = scatterer_.shape_of(band.width, entries.size());
    scatterer_.reduce(
        at, shape,
        cleared(tables, total_bytes_, size_of(wide_), identity_of(plan_.options.reduce, wide_)));
    if (counts_) {
      scatterer_.count(at, shape,
                       cleared(tables + replicas_ * total_bytes_, count_bytes_, kCountBytes, {}));
    }
  }

  // Merges some bins of all the band's tables into the first, and settles them from there.
  void settle(const Band& band, Range bins, std::byte* tables) const {
    const bool across = lies_across(band);
    const Shape2d shape =
        across ? Shape2d{band.width, bins.size()} : Shape2d{bins.size(), band.width};
    const int64_t part_bytes = replicas_ * (total_bytes_ + count_bytes_);
    const auto merged = [&](std::byte* first, int64_t bytes, Reduce reduce, DType dtype) {
      const View2d all = dense_view(first, size_of(dtype), across ? band.width : plan_.table.bound);
      const View2d cells = across ? all.from(0, bins.begin) : all.from(bins.begin, 0);
      if (!is_worthwhile()) return cells;
      const Fold fold = folds_for(reduce, dtype).fold;
      const Shape2d runs = across ? Shape2d{shape.area()} : shape;
      for (int64_t row = 0; row < runs.rows; ++row) {
        for (int64_t column = 0; column < runs.columns; column += kBandArea) {
          std::byte* const totals = cells.from(column, row).data;
          for (int64_t part = 0; part < parts_; ++part) {
            const int64_t skipped = part == 0 ? 1 : 0;
            const View2d replicas{totals + part * part_bytes + skipped * bytes, cells.step, bytes};
            fold(totals, nullptr,
                 {{std::min(kBandArea, runs.columns - column), replicas_ - skipped},
                  replicas,
                  nullptr,
                  true});
          }
        }
      }
      return cells;
    };
    const Axis line{plan_.table.bound, {0, 0, plan_.table.stride}};
    const View2d table =
        view_of(lanes_, kTable, advanced(band.at, line, bins.begin), lanes_.axes[0], line);
    const Cells cells{
        shape, across ? table : table.transposed(),
        merged(tables, total_bytes_, plan_.options.reduce, wide_),
        counts_ ? merged(tables + replicas_ * total_bytes_, count_bytes_, Reduce::Sum, DType::Int64)
                : View2d{}};
    folds_for(plan_.options.reduce, plan_.dtype()).settle(cells, plan_.options);
  }

  const ScatterPlan& plan_;
  const Walk& lanes_;
  const Scatterer& scatterer_;
  const Stream& stream_;
  DType wide_;
  bool counts_;
  int64_t width_ = 0;
  int64_t bands_ = 0;
  int64_t total_bytes_ = 0;
  int64_t count_bytes_ = 0;
  int64_t parts_ = 0;
  int replicas_ = 1;
  int tasks_ = 1;
};

// For totals of which few are used: only those that an entry names are cleared and settled.
// Duplicates all read the same old value and total, and so write the same result. Returns whether
// the plan suited.
bool run_sparse_bins(const ScatterPlan& plan, const Walk& lanes, const Scatterer& scatterer,
                     const Start& start, const Stream& stream) {
  // Scratch may be fresh pages, each of which should see several entries.
  constexpr int64_t kMostBins = 128;
  const int64_t entries = plan.entries.extent;
  const int64_t bins = plan.table.bound;
  if (bins / kMostBins > entries || needs_counts(plan) || scatterer.is_interleaved()) return false;
  if (size_of(lanes.operands[kIndex].dtype) < 4) return false;  // Only `reduce` widens an index.
  const DType wide = wide_dtype(plan.dtype());
  const int size = size_of(plan.dtype());
  const int64_t list_bytes = table_bytes(entries, size_of(wide));
  const int64_t bytes = 2 * list_bytes + table_bytes(bins, size_of(wide));
  const int64_t room = scratch_budget(plan) / bytes;
  if (room == 0) return false;
  const int tasks = task_count(stream, std::min(lanes.count(), room), 2 * cost_of_entries(plan));
  HostScratch scratch(tasks * bytes, stream);
  start();
  const HostKernel kernel("scatter_bins");
  const Value identity = identity_of(plan.options.reduce, wide);
  const Settle settle = folds_for(plan.options.reduce, plan.dtype()).settle;
  run_parts(stream, tasks, lanes.count(), [&](int64_t task, Range range) {
    std::byte* const own = scratch.data() + task * bytes;
    const Cells cells{{entries},
                      dense_view(own, size, entries),
                      dense_view(own + list_bytes, size_of(wide), entries),
                      {}};
    const TableLines totals{{own + 2 * list_bytes}, size_of(wide)};
    for_each_step(lanes, range.begin, range.end, [&](const Offsets& at) {
      const TableLines line{scatterer.starts_of(lanes.operands[kTable].at(at[kTable]), 0),
                            plan.table.stride * size};
      scatterer.set(at, cells.shape, totals, broadcast_view(&identity), wide);
      scatterer.reduce(at, cells.shape, totals);
      scatterer.gather(at, cells.shape, totals, cells.totals, wide);
      scatterer.gather(at, cells.shape, line, cells.table, plan.dtype());
      settle(cells, plan.options);
      scatterer.set(at, cells.shape, line, cells.table, plan.dtype());
    });
  });
  return true;
}

}  // namespace

bool scatter_bins(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  const bool stages = needs_totals(plan);
  const Walk lanes = ordered_lanes(plan);
  // Finding an entry's total, by a hash table or in sparse bins, takes as long as clearing and
  // settling this many bins. Those that have counts cost more.
  const int64_t bins_per_lookup = needs_counts(plan) ? 4 : 12;
  const int64_t entries = plan.entries.extent;
  const bool is_sparse = stages && entries * bins_per_lookup < plan.table.bound;
  const Scatterer scatterer(plan, lanes, is_sparse && entries <= kBlock);
  if (!scatterer.settles()) {
    if (is_sparse && run_sparse_bins(plan, lanes, scatterer, start, stream)) return true;
    const PrivateBins bins(plan, lanes, scatterer, stream);
    if (stages ? bins.fits() : bins.is_worthwhile()) {
      bins.run(start);
      return true;
    }
    if (stages) return false;
  }
  scatter_directly(plan, lanes, scatterer, start, stream);
  return true;
}

}  // namespace strew::cpu
