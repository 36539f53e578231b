// Scatters entry by entry: straight into the table, or through private bins.
//
// Private bins cut each lane's entries into parts, which are merged in order. Where that order
// could change the bits, the number of parts follows from the shape alone.
#include "core/arithmetic.h"
#include "cpu/backend.h"
#include "cpu/feed.h"
#include "cpu/kernels/folds.h"
#include "cpu/strategies.h"

namespace strew::cpu {
namespace {

// Enough jobs for the cores of one socket.
constexpr int64_t kMostJobs = 64;
constexpr int64_t kPartEntries = 32 << 10;
// Bins are cleared and merged, so a part should bring several entries to each.
constexpr int64_t kEntriesPerBin = 4;
// With more bins than this for each entry, sorting is the cheaper way to stage.
constexpr int64_t kBinsPerEntry = 32;
// Comparing this many pairs of entries takes as long as clearing and settling a bin.
constexpr int64_t kComparisonsPerBin = 8;
// Interleaved lanes are taken at least a cache line at a time.
constexpr int64_t kFewestLanes = 16;
// Short lanes are taken together, up to this many entries or bins.
constexpr int64_t kSlabArea = 4096;
// Every window reads the whole index, so more than this many gain nothing.
constexpr int kMostWindows = 8;

double cost_of(const ScatterPlan& plan) {
  return static_cast<double>(plan.lanes.count()) * plan.entries.extent * kEntryCost;
}

void scatter_directly(const ScatterPlan& plan, const Walk& lanes, const Feed& feed,
                      const Stream& stream) {
  const HostKernel kernel("scatter_directly");
  const int size = size_of(plan.dtype());
  const auto lines_at = [&](const Offsets& at) {
    return Lines{
        feed.starts_of(lanes.operands[kTable].at(at[kTable]), lanes.axes[0].stride[kTable] * size),
        plan.table.stride * size};
  };
  const int64_t count = lanes.count();
  // A long line waits for memory, and more cores can wait at once. Each owns a window of it.
  if (count == 1 && !feed.settles() &&
      plan.table.bound > limits().core_cache * kMostWindows / size) {
    if (const int tasks = task_count(stream, kMostWindows, cost_of(plan)); tasks > 1) {
      return run_shares(stream, tasks, plan.table.bound, [&](int64_t /*task*/, Range window) {
        feed.reduce_within(window, lines_at({}));
      });
    }
  }
  const int64_t grain = feed.is_interleaved() ? kFewestLanes : 1;
  parallel_for(stream, ceil_div(count, grain), cost_of(plan), [&](Range grains) {
    for_each_run(lanes, grains.begin * grain, std::min(grains.end * grain, count),
                 [&](const Offsets& at, int64_t width) {
                   feed.reduce(at, feed.sheet_of(width, plan.entries.extent), lines_at(at));
                 });
  });
}

// A slab is some neighbouring lanes. Each part of it has `copies_` tables of totals, and then as
// many of counts if those are needed.
class Bins {
 public:
  Bins(const ScatterPlan& plan, const Walk& lanes, const Feed& feed, const Stream& stream)
      : plan_(plan),
        lanes_(lanes),
        feed_(feed),
        stream_(stream),
        wide_(wide_dtype(plan.dtype())),
        // A complex product is changed even by a total that is the identity.
        counts_(plan.needs_counts() || (is_complex(wide_) && !plan.sums())) {
    const int64_t entries = plan.entries.extent;
    const int64_t bins = plan.table.bound;
    if (plan.options.reduce == Reduce::Set || bins / kBinsPerEntry > entries) return;
    const int64_t fewest = feed.is_interleaved() ? kFewestLanes : 1;
    width_ = std::min(std::max(kSlabArea / std::max(entries, bins), fewest), lanes.axes[0].extent);
    slabs_ = ceil_div(lanes.axes[0].extent, width_) * (lanes.count() / lanes.axes[0].extent);

    const int64_t cell_bytes = size_of(wide_) + (counts_ ? kCountBytes : 0);
    const int64_t budget = scratch_budget(plan);
    if (bins > budget / (width_ * cell_bytes) - kCacheLine) return;
    total_bytes_ = table_bytes(width_ * bins, size_of(wide_));
    count_bytes_ = counts_ ? table_bytes(width_ * bins, kCountBytes) : 0;
    const int64_t tables = budget / (total_bytes_ + count_bytes_);

    parts_ = floor_pow2(
        std::max<int64_t>(std::min({kMostJobs / slabs_, entries / bins / kEntriesPerBin,
                                    entries / ceil_div(kPartEntries, width_), tables / slabs_}),
                          1));
    if (!plan.is_order_sensitive()) parts_ = std::min<int64_t>(parts_, concurrency(stream));
    // Copies would change which of -0.0 and +0.0 wins as an extreme.
    const bool can_copy = plan.is_order_sensitive() || is_integral(plan.dtype());
    if (can_copy && !feed.is_interleaved() &&
        tables / kCopies >= (parts_ > 1 ? slabs_ * parts_ : 1)) {
      copies_ = copies_for(plan, entries / parts_, cell_bytes);
    }
    tasks_ = task_count(stream, std::min(slabs_ * parts_, tables / copies_), cost_of(plan));
  }

  bool fits() const { return parts_ > 0; }
  /// Whether the bins gain anything over a direct scatter.
  bool pays() const { return parts_ * copies_ > 1; }

  void run(const Start& start) const {
    const int64_t part_bytes = copies_ * (total_bytes_ + count_bytes_);
    const Scratch scratch((parts_ > 1 ? slabs_ * parts_ : tasks_) * part_bytes, stream_, backend());
    start();
    const HostKernel kernel("scatter_bins");
    const int64_t bins = plan_.table.bound;
    if (parts_ == 1) {
      return run_shares(stream_, tasks_, slabs_, [&](int64_t task, Range slabs) {
        std::byte* const own = scratch.data() + task * part_bytes;
        for (int64_t slab = slabs.begin; slab < slabs.end; ++slab) {
          fill_part(slab_at(slab), 0, own);
          settle(slab_at(slab), {0, bins}, own);
        }
      });
    }
    run_jobs(stream_, tasks_, slabs_ * parts_, [&](int64_t job) {
      fill_part(slab_at(job / parts_), job % parts_, scratch.data() + job * part_bytes);
    });
    for_fixed_shares(stream_, slabs_ * bins, slabs_ * parts_ * part_bytes, [&](Range share) {
      for (int64_t slab = share.begin / bins; slab * bins < share.end; ++slab) {
        const int64_t first = slab * bins;
        settle(slab_at(slab),
               {std::max<int64_t>(share.begin - first, 0), std::min(share.end - first, bins)},
               scratch.data() + slab * parts_ * part_bytes);
      }
    });
  }

 private:
  struct Slab {
    Offsets at;
    int64_t width;
  };

  Slab slab_at(int64_t number) const {
    const int64_t extent = lanes_.axes[0].extent;
    const int64_t per_run = ceil_div(extent, width_);
    const int64_t first = number % per_run * width_;
    return {offsets_of(lanes_, number / per_run * extent + first),
            std::min(width_, extent - first)};
  }

  // A table has the layout of the entries, with bins in their place.
  void fill_part(const Slab& slab, int64_t part, std::byte* tables) const {
    const int64_t bins = plan_.table.bound;
    const auto cleared = [&](std::byte* first, int64_t bytes, int size, const Value& identity) {
      move_sheet({first, size, bytes}, repeated_grid(&identity), {slab.width * bins, copies_},
                 size);
      const bool across = feed_.is_interleaved();
      return Lines{feed_.starts_of(first, across ? size : bins * size),
                   across ? slab.width * size : size, copies_ > 1 ? bytes : 0};
    };
    const Range entries = share_of(plan_.entries.extent, part, parts_);
    const Offsets at = advanced(slab.at, plan_.entries, entries.begin);
    const Sheet sheet = feed_.sheet_of(slab.width, entries.size());
    feed_.reduce(
        at, sheet,
        cleared(tables, total_bytes_, size_of(wide_), identity_of(plan_.options.reduce, wide_)));
    if (counts_) {
      feed_.count(at, sheet,
                  cleared(tables + copies_ * total_bytes_, count_bytes_, kCountBytes, {}));
    }
  }

  // Merges some bins of all the slab's tables into the first, and settles them from there.
  void settle(const Slab& slab, Range bins, std::byte* tables) const {
    const bool across = feed_.is_interleaved();
    const Sheet sheet = feed_.sheet_of(slab.width, bins.size());
    const int64_t part_bytes = copies_ * (total_bytes_ + count_bytes_);
    const auto merged = [&](std::byte* first, int64_t bytes, Reduce reduce, DType dtype) {
      const Grid all = dense_grid(first, size_of(dtype), across ? slab.width : plan_.table.bound);
      const Grid cells = across ? all.from(0, bins.begin) : all.from(bins.begin, 0);
      const Fold fold = folds_for(reduce, dtype).fold;
      const Sheet runs = across ? Sheet{sheet.area()} : sheet;
      for (int64_t row = 0; row < runs.rows && pays(); ++row) {
        for (int64_t column = 0; column < runs.count; column += kSlabArea) {
          std::byte* const totals = cells.from(column, row).data;
          for (int64_t part = 0; part < parts_; ++part) {
            const int64_t skipped = part == 0 ? 1 : 0;
            const Grid copies{totals + part * part_bytes + skipped * bytes, cells.step, bytes};
            fold(totals, nullptr,
                 {{std::min(kSlabArea, runs.count - column), copies_ - skipped},
                  copies,
                  nullptr,
                  true});
          }
        }
      }
      return cells;
    };
    const Axis line{plan_.table.bound, {0, 0, plan_.table.stride}};
    const Grid table =
        grid_of(lanes_, kTable, advanced(slab.at, line, bins.begin), lanes_.axes[0], line);
    const Cells cells{
        sheet, across ? table : table.turned(),
        merged(tables, total_bytes_, plan_.options.reduce, wide_),
        counts_ ? merged(tables + copies_ * total_bytes_, count_bytes_, Reduce::Sum, DType::Int64)
                : Grid{}};
    folds_for(plan_.options.reduce, plan_.dtype()).settle(cells, plan_.options);
  }

  const ScatterPlan& plan_;
  const Walk& lanes_;
  const Feed& feed_;
  const Stream& stream_;
  DType wide_;
  bool counts_;
  int64_t width_ = 0;
  int64_t slabs_ = 0;
  int64_t total_bytes_ = 0;
  int64_t count_bytes_ = 0;
  int64_t parts_ = 0;
  int copies_ = 1;
  int tasks_ = 1;
};

}  // namespace

bool scatter_bins(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  // A short lane has one part and one copy, and so the promised order if it is staged.
  const bool stages = plan.is_staged() || has_promised_order(plan);
  const int64_t entries = plan.entries.extent;
  const bool is_sparse =
      entries < kShortLane && entries * entries / kComparisonsPerBin <= plan.table.bound;
  const Walk lanes = lanes_of(plan);
  const Feed feed(plan, lanes, stages && is_sparse);
  if (!feed.settles()) {
    const Bins bins(plan, lanes, feed, stream);
    if (stages ? bins.fits() : bins.pays()) {
      bins.run(start);
      return true;
    }
    if (stages) return false;
  }
  start();
  scatter_directly(plan, lanes, feed, stream);
  return true;
}

}  // namespace strew::cpu
