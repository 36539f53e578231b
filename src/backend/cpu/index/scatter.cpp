// The choice of a scatter's strategy. It reads the plan and the index, and the machine only where
// values are moved unchanged.
#include "backend/cpu/index/scatter.h"

#include "backend/cpu/index/packed.h"
#include "backend/cpu/kernels/entries.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/scratch.h"

namespace strew::cpu {
namespace {

// Sorting beats scattering entry by entry if rows are wide, and all the rows of one index list have
// this many elements together.
constexpr int64_t kSmallList = 128;
// A block of fewer lanes costs more to start than to reduce.
constexpr int64_t kSmallBlock = 32;
// If it needs no separate totals, a job of fewer bytes is done before a sort would be.
constexpr double kSmallJob = 256 << 10;
// Fewer lanes than this that share an index do not amortise its sort.
constexpr int64_t kFewSharers = 4;
// A sort takes as long as this many passes over the entries, but threads can share it.
constexpr int kThreadsPerSort = 4;
// All the replicas of a table this small stay in the L1 cache.
constexpr int64_t kSmallTable = 4 << 10;
constexpr int64_t kSample = 64;

// Whether neighbouring indices are often equal, judging by three samples of the first lane.
bool index_repeats(const ScatterPlan& plan) {
  const IndexReader reader(plan.lanes, plan.table);
  IndexBlock block;
  int64_t equal = 0;
  for (const int64_t quarter : {1, 2, 3}) {
    const int64_t first = (plan.entries.extent - kSample) / 4 * quarter;
    reader.read_unchecked(block, advanced({}, plan.entries, first), plan.entries, kSample);
    for (int64_t i = 1; i < kSample; ++i) equal += block[i] == block[i - 1] ? 1 : 0;
  }
  return equal >= kSample;
}

// Whether all lanes share an index in which no value comes `kShortLane` times. Values share
// counters, so the answer may be a false no.
bool has_short_groups(const ScatterPlan& plan, const Stream& stream) {
  const int64_t entries = plan.entries.extent;
  if (entries < kShortLane) return true;
  if (plan.index_lanes() > 1 || entries > kChunk || entries / kShortLane >= plan.table.bound) {
    return false;
  }
  constexpr int64_t kEntriesPerCounter = 8;
  const u64 size = std::bit_ceil<u64>(std::min(plan.table.bound, entries / kEntriesPerCounter));
  HostScratch scratch(size, stream);
  u8* const counters = reinterpret_cast<u8*>(scratch.data());
  std::fill_n(counters, size, 0);
  const IndexReader reader(plan.lanes, plan.table);
  IndexBlock block;
  unsigned seen = 0;
  static_assert(kShortLane == 128, "A counter sets this bit before it wraps.");
  for (int64_t first = 0; first < entries && seen < kShortLane; first += kBlock) {
    const int64_t count = std::min(kBlock, entries - first);
    reader.read(block, advanced({}, plan.entries, first), plan.entries, count);
    // Neighbours in a sorted index would wait for each other's counter, so these lie far apart.
    const auto tally = [&](int64_t i) { seen |= ++counters[block[i] & (size - 1)]; };
    const int64_t stretch = count / kReplicas;
    for (int64_t i = 0; i < stretch; ++i) {
      for (int k = 0; k < kReplicas; ++k) tally(k * stretch + i);
    }
    for (int64_t i = kReplicas * stretch; i < count; ++i) tally(i);
  }
  return seen < kShortLane;
}

// For a plan that needs totals apart from the table. A sort keeps them in registers, for two axes
// of lanes at once, but mispredicts the end of each group. Lines and narrow rows do not amortise
// that, unless most of their bins would be idle.
bool totals_need_sort(const ScatterPlan& plan, const Stream& stream) {
  const int64_t entries = plan.entries.extent;
  const int64_t sharing = plan.lanes.count() / plan.index_lanes();
  const bool is_ordered = has_documented_order(plan);
  const bool has_lines = std::ranges::all_of(plan.lanes.axes, [&](const Axis& axis) {
    return std::abs(axis.stride[kTable]) > std::abs(plan.table.stride);
  });
  const bool is_shared = sharing >= std::max(kSmallList / entries, kFewSharers);
  // Sorting an entry takes as long as clearing and settling this many bins.
  constexpr int64_t kBinsPerMember = 4;
  const bool suits_bins = (has_lines ? entries >= kShortLane / 2 : sharing < kWideRow) &&
                          plan.table.bound / kBinsPerMember <= entries;
  if (!suits_bins && (is_shared || (is_ordered && entries >= kShortLane))) return true;
  return is_ordered && !has_short_groups(plan, stream);
}

bool prefers_sort(const ScatterPlan& plan, const Stream& stream) {
  if (needs_totals(plan)) return totals_need_sort(plan, stream);
  const Axis& row = plan.lanes.axes[0];
  const int64_t fewest_lanes = std::max(kSmallList / plan.entries.extent, kFewSharers);
  const bool sets = plan.options.reduce == Reduce::Set;
  // Groups of floats take two axes of lanes at once, in the widest vectors if they are dense.
  if (plan.entries.extent < kWideRow && is_floating(plan.dtype()) && !sets) {
    const bool is_dense = row.stride[kTable] == 1 && std::abs(row.stride[kValues]) <= 1;
    return plan.lanes.count() / plan.index_lanes() >= fewest_lanes &&
           (is_dense || row.extent < kSmallList);
  }
  const int64_t size = size_of(plan.dtype());
  const double bytes = static_cast<double>(plan.lanes.count()) * plan.entries.extent * size;
  if (bytes < kSmallJob || row.stride[kTable] != 1 ||
      plan.row_width() < std::max(fewest_lanes, kWideRow)) {
    return false;
  }
  // Setting rows in order gains only by sharing them among many threads, and by prefetching them.
  return !sets || task_count(stream, INT64_MAX, bytes) >= kThreadsPerSort ||
         (2 * bytes > limits().shared_cache && row.extent * size > kCacheLine);
}

void scatter_by_entry(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  if (!scatter_bins(plan, start, stream)) scatter_sorted(plan, start, stream);
}

// To leave out the old values takes a count for every bin. If there are few entries, it is cheaper
// to overwrite those that they name with the value that a reduction starts from.
bool overwrite_first(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  const Reduce reduce = plan.options.reduce;
  if (plan.options.include_self || reduce == Reduce::Set || reduce == Reduce::Mean ||
      !is_floating(plan.dtype()) || plan.entries.extent > plan.table.bound) {
    return false;
  }
  ScatterPlan rest = plan;
  rest.options.include_self = true;
  const auto overwrite = [&](const Stream& on) {
    start.run_on(on);
    scatter_directly(plan.blanking(), on);
  };
  scatter_by_entry(rest, {std::cref(overwrite), stream}, stream);
  return true;
}

void scatter_in_layout(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  if (prefers_sort(plan, stream)) return scatter_sorted(plan, start, stream);
  if (!overwrite_first(plan, start, stream)) scatter_by_entry(plan, start, stream);
}

// Packs the values in the table's order. All scratch comes before the first write, so only a direct
// scatter can go in pieces. It cannot do without scratch, since the layout may affect the bits.
bool scatter_packed(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  if (!values_cross_the_table(plan)) return false;
  const int size = plan.lanes.operands[kValues].size();
  const int64_t lanes = lanes_to_pack(plan, plan.entries.extent * size);
  const bool is_whole = lanes == plan.lanes.count();
  if (lanes == 0 || (!is_whole && needs_totals(plan))) return false;
  HostScratch scratch(lanes * plan.entries.extent * size, stream);
  // Pieces are cut in the table's order, so that each has whole runs of it.
  Walk all = plan.lanes;
  if (!is_whole) {
    std::ranges::sort(all.axes, {}, [](const Axis& axis) { return std::abs(axis.stride[kTable]); });
    start();
  }
  for_each_piece(all, lanes, [&](const Walk& piece) {
    ScatterPlan packed = plan;
    packed.lanes = piece;
    pack_operand(packed, kValues, scratch.data(), stream);
    is_whole ? scatter_in_layout(packed, start, stream) : scatter_directly(packed, stream);
  });
  return true;
}

// To set one slice is a copy, which has strategies for every layout.
bool copy_slice(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  if (plan.options.reduce != Reduce::Set || plan.entries.extent != 1 || plan.index_lanes() != 1) {
    return false;
  }
  IndexBlock slot;
  IndexReader(plan.lanes, plan.table).read(slot, {}, plan.entries, 1);
  start();
  if (slot[0] < 0) return true;  // Padding.
  Walk walk = lanes_of(plan).pair(kTable, kValues);
  walk.advance({slot[0] * plan.table.stride});
  Operators().copy(plan_copy(walk, plan.conjugate), stream);
  return true;
}

}  // namespace

bool has_documented_order(const ScatterPlan& plan) {
  // Dense lines are tables of scalars, even if they share an index.
  return plan.promises_order && plan.is_order_sensitive() && plan.table.stride != 1 &&
         plan.index_lanes() < plan.lanes.count();
}

bool needs_totals(const ScatterPlan& plan) {
  // An extreme is never rounded, but wide totals compare faster, if most of them are used.
  const Reduce reduce = plan.options.reduce;
  if ((reduce == Reduce::Amin || reduce == Reduce::Amax) && is_floating(plan.dtype()) &&
      plan.entries.extent <= plan.table.bound / 2) {
    return plan.needs_counts();
  }
  // A lone real term is its own total.
  const bool is_lone = plan.entries.extent == 1 && !is_complex(plan.dtype());
  return plan.is_staged() || (has_documented_order(plan) && !is_lone);
}

Walk lanes_of(const ScatterPlan& plan) {
  Walk lanes = plan.lanes;
  if (plan.constant) lanes.operands[kValues].address = Operand(&*plan.constant, {}).address;
  return lanes;
}

void follow_the_table(Walk& lanes) {
  Axis* const fastest = std::ranges::min_element(
      lanes.axes, {}, [](const Axis& axis) { return std::abs(axis.stride[kTable]); });
  if (fastest->extent >= 2 * kWideRow) std::rotate(lanes.axes.begin(), fastest, fastest + 1);
  if (lanes.axes.size() < 3 || shape_of(lanes).area() >= kSmallBlock) return;
  Axis* const longest =
      std::ranges::max_element(lanes.axes.begin() + 1, lanes.axes.end(), {}, &Axis::extent);
  std::rotate(lanes.axes.begin() + 1, longest, longest + 1);
}

int64_t scratch_budget(const ScatterPlan& plan) {
  constexpr int64_t kBytesPerEntry = 32;
  constexpr int64_t kNegligible = 16 << 20;
  const int64_t entries = std::min(plan.index_lanes() * plan.entries.extent, kScratchLimit);
  return std::min(kNegligible + kBytesPerEntry * entries, kScratchLimit);
}

Stream stream_for_table(const ScatterPlan& plan, int tasks, const Stream& stream) {
  const double row = static_cast<double>(plan.lanes.count()) * size_of(plan.dtype());
  const double table = row * plan.table.bound;
  const double touched = std::max<double>(row, kCacheLine) * plan.entries.extent;
  // Of a larger table, too little stays near the core to repay the slower pass.
  constexpr int64_t kCoreCachesPerTable = 8;
  const bool is_near = table <= kCoreCachesPerTable * limits().core_cache;
  return tasks == 1 && is_near && 2 * table <= touched ? without_threads(stream) : stream;
}

int replicas_for(const ScatterPlan& plan, int64_t entries, int64_t cell_bytes) {
  const int64_t bins = plan.table.bound;
  if (entries < kBlock || entries / (kReplicas * kEntriesPerBin) < bins) return 1;
  return bins * cell_bytes <= kSmallTable || index_repeats(plan) ? kReplicas : 1;
}

void Operators::scatter(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  if (plan.table.bound == 0) {  // Every index is bad, unless it is padding.
    const IndexReader reader(plan.lanes, plan.table);
    return for_each_step(plan.lanes, 0, plan.lanes.count(), [&](const Offsets& at) {
      reader.check(at, plan.entries, kUnitAxis, {plan.entries.extent});
    });
  }
  if (copy_slice(plan, start, stream) || bincount_private(plan, start, stream)) return;
  if (!scatter_packed(plan, start, stream)) scatter_in_layout(plan, start, stream);
}

}  // namespace strew::cpu
