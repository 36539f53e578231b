// A tile is a few vectors of one row. Where the row is no whole number of them, they overlap: all
// are read before any is written, so a lane that two share gets the same result twice. A strided
// row has vectors of one lane.
#include "backend/cpu/kernels/short_groups.h"

#include "backend/cpu/kernels/folds.h"
#include "backend/cpu/kernels/memory.h"
#include "core/dtypes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/short_groups.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include "backend/cpu/kernels/reducers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {
namespace {

// A plain job has no factors, no prefetch and no mean, and includes the old value.
template <typename Op, typename T, int kWidth, int kVectors, bool kIsPlain = false>
class Tiles {
 public:
  static int64_t run(const ShortGroups& shared) {
    if constexpr (kSame<Op, Sum> && !kIsPlain) {
      if (shared.factors == nullptr && shared.ahead == 0 && shared.options.include_self &&
          shared.options.reduce == Reduce::Sum) {
        return Tiles<Op, T, kWidth, kVectors, true>::run(shared);
      }
    }
    const ShortGroups job = shared;  // A local copy, which no store can alias.
    const int64_t count = std::ssize(job.members);
    constexpr int64_t kTile = int64_t{kWidth} * kVectors;
    const int64_t columns = job.block.columns;
    // The last tile has a vector's worth or more, which the one before it gives up if need be.
    const int64_t last = std::min((columns - 1) / kTile * kTile, columns - kWidth);
    const int64_t whole = last / kTile * kTile;
    const int64_t tail = whole == last ? last : whole + kTile - kWidth;
    const int64_t longest = kWidth > 1 && tail > 0 ? kTermsAhead / 2 : 2 * kPiece - 1;
    const Tile full(job, kTile);
    const Tile cut(job, kTile - kWidth);
    const Tile end(job, columns - tail);

    for (int64_t first = 0, next = 0; first < count; first = next) {
      const u32 group = job.members[first].group;
      do ++next;
      while (next < count && job.members[next].group == group);
      if (next - first > longest) return first;
      // The next tile comes after a pass over the group, so a prefetch must reach past that.
      const int64_t ahead = kWidth > 1 && tail > 0 ? std::max(job.ahead, next - first) : job.ahead;
      const int64_t later = job.members[std::min(next + job.ahead, count) - 1].group;
      const Group own{first, next, ahead, job.rows[first] * job.values.spacing,
                      (later - group) * job.table.spacing};
      const View2d slice = job.table[group];
      for (int64_t b = 0; b < job.block.rows; ++b) {
        const std::byte* values = job.values.first.row(b);
        std::byte* table = slice.row(b);
        for (int64_t column = 0; kVectors > 2 && column < whole; column += kTile) {
          reduce_tile(job, full, own, values, table);
          values += kTile * job.values.first.step;
          table += kTile * slice.step;
        }
        if (kVectors > 2 && tail > whole) reduce_tile(job, cut, own, values, table);
        reduce_tile(job, end, own, job.values.first.from(tail, b).data, slice.from(tail, b).data);
      }
    }
    return count;
  }

 private:
  using D = hn::CappedTag<Wide<T>, kWidth>;
  using V = hn::Vec<D>;
  using Places = std::array<int64_t, kVectors>;

  struct Group {
    int64_t begin;
    int64_t end;
    int64_t ahead;
    /// The bytes to its first member's slice of the values.
    int64_t first;
    /// The bytes from its slice of the table to one that is worth prefetching.
    int64_t later;
  };

  // Where each vector starts, in bytes.
  struct Tile {
    Tile(const ShortGroups& job, int64_t columns) {
      for (int k = 0; k < kVectors; ++k) {
        const int64_t column = std::min<int64_t>(k * kWidth, columns - kWidth);
        values[k] = column * job.values.first.step;
        table[k] = column * job.table.first.step;
      }
    }

    Places values;
    Places table;
  };

  static HWY_INLINE void fetch(const std::byte* tile, const Places& places) {
    constexpr int kInALine = kWidth == kLanes<T> ? kCacheLine / (kWidth * sizeof(T)) : 1;
    for (int k = 0; k < kVectors; k += kInALine) prefetch(tile, places[k]);
    if (kInALine > 1) prefetch(tile, places.back());
  }

  static HWY_INLINE V load_values(const ShortGroups& job, const std::byte* from) {
    const T* const values = reinterpret_cast<const T*>(from);
    if (kWidth == 1 || job.values.first.step != 0) return load(D(), values);
    return hn::Set(D(), hn::GetLane(load(hn::CappedTag<Wide<T>, 1>(), values)));
  }

  static HWY_INLINE void reduce_tile(const ShortGroups& job, const Tile& tile, const Group& group,
                                     const std::byte* values, std::byte* table) {
    const D d;
    const bool fetches = !kIsPlain && job.ahead != 0;
    const auto* const factors = kIsPlain ? nullptr : static_cast<const Wide<T>*>(job.factors);
    const ScatterOptions options = kIsPlain ? ScatterOptions{} : job.options;
    std::array<V, kVectors> totals{};
    const auto take = [&](int64_t i, const std::byte* row,
                          bool is_first) __attribute__((always_inline)) HWY_ATTR {
      if (fetches) fetch(values + job.rows[i + group.ahead] * job.values.spacing, tile.values);
#pragma GCC unroll 4
      for (int k = 0; k < kVectors; ++k) {
        V term = load_values(job, row + tile.values[k]);
        if (factors != nullptr) term = hn::Mul(term, hn::Set(d, factors[i]));
        totals[k] = is_first ? term : combine<Op>(totals[k], term);
      }
    };
    if (fetches) fetch(table + group.later, tile.table);
    take(group.begin, values + group.first, true);
    for (int64_t i = group.begin + 1; i < group.end; ++i) {
      take(i, values + job.rows[i] * job.values.spacing, false);
    }

    const auto element = [&](int k) { return reinterpret_cast<T*>(table + tile.table[k]); };
    const int64_t terms = group.end - group.begin + (options.include_self ? 1 : 0);
    const V count = hn::Set(d, static_cast<Wide<T>>(terms));
#pragma GCC unroll 4
    for (int k = 0; k < kVectors; ++k) {
      totals[k] = settled<Op>(load(d, element(k)), totals[k], count, options);
    }
#pragma GCC unroll 4
    for (int k = 0; k < kVectors; ++k) store(totals[k], d, element(k));
  }
};

template <typename Op, typename T, int kWidth>
int64_t run_narrow(const ShortGroups& job) {
  if constexpr (kWidth > 1) {
    if (job.block.columns < kWidth) return run_narrow<Op, T, kWidth / 2>(job);
  }
  return Tiles<Op, T, kWidth, 2>::run(job);
}

template <typename Op, typename T>
int64_t run(const ShortGroups& job) {
  constexpr int kVectors = 4;
  const int64_t step = job.values.first.step;
  if (job.table.first.step == sizeof(T) && (step == sizeof(T) || step == 0)) {
    return job.block.columns > 2 * kLanes<T> ? Tiles<Op, T, kLanes<T>, kVectors>::run(job)
                                             : run_narrow<Op, T, kLanes<T>>(job);
  }
  ShortGroups turned = job;
  const bool is_narrow = job.block.columns < kVectors && job.block.rows > job.block.columns;
  // Columns that evict each other would be loaded again for each row.
  const bool evicts = cache_share(job.table.first.step) >= kNearRows && job.block.rows > 1;
  if ((is_narrow || evicts) && std::abs(job.table.first.pitch) < kNearRows) {
    turned.block = job.block.transposed();
    turned.values.first = job.values.first.transposed();
    turned.table.first = job.table.first.transposed();
  }
  return turned.block.columns > 2 ? Tiles<Op, T, 1, kVectors>::run(turned)
                                  : Tiles<Op, T, 1, 2>::run(turned);
}

template <typename T>
struct KernelFor {
  template <typename Op>
  ShortGroupKernel operator()() const {
    return run<Op, T>;
  }
};

ShortGroupKernel choose(Reduce reduce, DType dtype) {
  return visit_float(dtype, [&]<typename T> { return visit_reducer<T>(reduce, KernelFor<T>()); });
}

}  // namespace
}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::cpu {

HWY_EXPORT(choose);

ShortGroupKernel short_group_kernel(Reduce reduce, DType dtype) {
  return is_floating(dtype) ? HWY_DYNAMIC_DISPATCH(choose)(reduce, dtype) : nullptr;
}

}  // namespace strew::cpu
#endif
