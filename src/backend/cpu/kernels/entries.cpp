// Loops over indices are scalar, since a vector gather or scatter takes at least as long for each
// lane.
#include "backend/cpu/kernels/entries.h"

#include <bit>
#include <cstdlib>
#include <cstring>
#include <span>

#include "backend/cpu/kernels/folds.h"
#include "backend/cpu/kernels/memory.h"

namespace strew::cpu {
namespace {

// Entries in one iteration of the unrolled loop, which prefetches once.
constexpr int kUnroll = 8;
// Entries from the prefetch of an element of the table to its use.
constexpr int64_t kEntriesAhead = 32;
constexpr int64_t kRowsAhead = 16;
constexpr int64_t kRowsAsColumns = 64;

// The unrolled part of a row with a dense index and one line of the table. Returns how many entries
// it took, or -1 at a bad index. `kStride` is the line's stride, or 0 if that is not constant.
template <typename Index, int kStride, bool kUncached, typename Visit, typename Skip>
[[gnu::always_inline]] inline int64_t visit_unrolled(const Entries& entries, int64_t row,
                                                     int64_t next_line_bytes, const Visit& visit,
                                                     const Skip& skip) {
  const auto* const index = entries.index.row<const Index>(row);
  std::byte* const line = entries.table.row(row);
  std::byte* value = entries.values.row(row);
  const int64_t step = entries.values.step;
  const int64_t stride = kStride != 0 ? kStride : entries.stride;
  const int64_t pitch = entries.replica_pitch;
  const std::array<std::byte*, kReplicas> replicas{line, line + pitch, line + 2 * pitch,
                                                   line + 3 * pitch};
  const int64_t last = entries.shape.columns - kUnroll - (kUncached ? kEntriesAhead : 0);
  const int64_t line_pitch = entries.table.pitch;
  int64_t i = 0;
  for (; i <= last; i += kUnroll) {
    prefetch(index + i, kLookahead);
    prefetch(value, kLookahead);
    if (i / kUnroll * kCacheLine < next_line_bytes) {
      prefetch_l2(line, line_pitch + i / kUnroll * kCacheLine);
    }
#pragma GCC unroll 8
    for (int k = 0; k < kUnroll; ++k, value += step) {
      if constexpr (kUncached)
        prefetch(line, static_cast<uint64_t>(index[i + k + kEntriesAhead]) * stride);
      int64_t target = index[i + k];
      if (!entries.axis.admits(target)) [[unlikely]] {
        if (target != entries.axis.padding) return -1;
        skip(value);
        continue;
      }
      visit(replicas[k % kReplicas] + target * stride, value);
    }
  }
  return i;
}

// For rows whose entries have one index. `kColumns` is their length, or 0 if that is not constant.
template <typename Index, int kSize, int kColumns = 0, typename Visit, typename Skip>
bool visit_shared(const Entries entries, const Visit& visit, const Skip& skip) {
  // A loop over the coordinates of a point would cost more than they do.
  if constexpr (kColumns == 0 && (kSize == 4 || kSize == 8)) {
    if (entries.shape.columns == 2) return visit_shared<Index, kSize, 2>(entries, visit, skip);
    if (entries.shape.columns == 3) return visit_shared<Index, kSize, 3>(entries, visit, skip);
  }
  const int64_t count = kColumns != 0 ? kColumns : entries.shape.columns;
  const int64_t rows = entries.shape.rows;
  const bool is_dense = entries.table.step == kSize && entries.values.step == kSize;
  for (int64_t row = 0; row < rows; ++row) {
    const auto later = entries.index.at<Index>(0, std::min(row + kRowsAhead, rows - 1));
    prefetch(entries.table.row(row), static_cast<uint64_t>(later) * entries.stride);
    std::byte* const values = entries.values.row(row);
    int64_t target = entries.index.at<Index>(0, row);
    if (!entries.axis.admits(target)) [[unlikely]] {
      if (target != entries.axis.padding) return false;
      for (int64_t i = 0; i < count; ++i) skip(values + i * entries.values.step);
      continue;
    }
    std::byte* const table = entries.table.row(row) + target * entries.stride;
    if (kColumns == 0 && is_dense) {
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) visit(table + i * kSize, values + i * kSize);
    } else {
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) {
        visit(table + i * entries.table.step, values + i * entries.values.step);
      }
    }
  }
  return true;
}

// Whether indices in the middle of the first row ascend a cache line at a time or less, as a sorted
// list's do. The processor prefetches those.
template <typename Index>
bool creeps(const Entries& entries) {
  const auto* const middle = entries.index.row<const Index>(0) + entries.shape.columns / 2;
  const u64 advance = static_cast<u64>(middle[kUnroll - 1]) - static_cast<u64>(middle[-kUnroll]);
  return advance < static_cast<u64>(2 * kUnroll * kCacheLine /
                                    std::max<int64_t>(std::abs(entries.stride), 1));
}

// The entries come by value, so that no store can alias them.
template <typename Index, int kSize, typename Visit, typename Skip>
bool visit_rows(const Entries entries, const Visit& visit, const Skip& skip) {
  if (entries.index.step == 0) {
    return visit_shared<Index, kSize>(entries, visit, skip);
  }
  const auto [count, rows] = entries.shape;
  // If the table's line exceeds the cache, each element is prefetched, unless the index creeps
  // along it. A shorter line is prefetched whole during the row before, if its entries will touch
  // most of it.
  const int64_t line_bytes = entries.axis.bound * std::min(std::abs(entries.stride), kCacheLine);
  const bool is_long =
      entries.index.step == sizeof(Index) && entries.table.step == 0 && count >= 2 * kUnroll;
  // Only the unrolled loop uses replicas, and for a strided line it prefetches.
  const bool is_far = std::abs(entries.stride) >= kCacheLine || entries.replica_pitch != 0;
  const bool is_uncached =
      is_long && (line_bytes > limits().core_cache ? !creeps<Index>(entries)
                                                   : entries.stride != kSize && is_far);
  const bool unrolls = is_uncached || (is_long && entries.stride == kSize);
  const bool fetches_lines = !is_uncached && line_bytes / kCacheLine <= count / kUnroll;
  for (int64_t row = 0; row < rows; ++row) {
    int64_t i = 0;
    if (unrolls) {
      const int64_t next_line_bytes = fetches_lines && row + 1 < rows ? line_bytes : 0;
      i = is_uncached
              ? visit_unrolled<Index, 0, true>(entries, row, 0, visit, skip)
              : visit_unrolled<Index, kSize, false>(entries, row, next_line_bytes, visit, skip);
      if (i < 0) return false;
    }
    const std::byte* index = entries.index.from(i, row).data;
    std::byte* value = entries.values.from(i, row).data;
    std::byte* line = entries.table.from(i, row).data;
    for (; i < count; ++i) {
      int64_t target = *reinterpret_cast<const Index*>(index);
      if (entries.axis.admits(target)) [[likely]] {
        visit(line + target * entries.stride, value);
      } else if (target == entries.axis.padding) {
        skip(value);
      } else {
        return false;
      }
      index += entries.index.step;
      value += entries.values.step;
      line += entries.table.step;
    }
  }
  return true;
}

constexpr auto kIgnore = [](void* /*value*/) {};

// Calls `visit(element of the table, value)` for each entry, or `skip(value)` if it is padding.
// Short rows are taken as columns, over as many rows as stay in the L1 cache. A lane lies along one
// of the two axes, so its entries keep their order.
template <typename Index, int kSize, typename Visit, typename Skip = decltype(kIgnore)>
bool for_each_entry(const Entries& entries, const Visit& visit, const Skip& skip = kIgnore) {
  const auto [count, rows] = entries.shape;
  const bool is_near = std::abs(entries.table.pitch) < kNearRows;
  const bool shares = entries.index.pitch == 0 && is_near;
  const bool is_short = count < (shares ? 2 * kUnroll : kUnroll / 2 + 1) && rows >= 2 * count;
  // Longer rows gain too if they share an index: a column reads it once, and its entries never wait
  // for each other. But their values must not evict each other, and columns use no replicas.
  const bool gains = shares && rows >= 2 * kUnroll && entries.table.pitch != 0 &&
                     cache_share(entries.values.pitch) < kNearRows && entries.replica_pitch == 0;
  const bool transposes = (is_short || gains) && entries.index.step != 0;
  const int64_t step = !transposes ? rows : is_near ? kRowsAsColumns : kUnroll;
  Entries part = entries;
  for (int64_t first = 0; first < rows; first += step) {
    if (transposes) {
      part.shape = {std::min(step, rows - first), count};
      part.values = entries.values.from(0, first).transposed();
      part.index = entries.index.from(0, first).transposed();
      part.table = entries.table.from(0, first).transposed();
    }
    if (!visit_rows<Index, kSize>(part, visit, skip)) return false;
  }
  return true;
}

template <typename W, typename Index>
bool gather_entries(const Entries& entries) {
  const auto move = [](const void* element, void* value) {
    std::memcpy(value, element, sizeof(W));
  };
  const auto clear = [](void* value) { *static_cast<W*>(value) = {}; };
  return for_each_entry<Index, sizeof(W)>(entries, move, clear);
}

// An integer that grows as a 16-bit float goes further out. Zeros are equal, and the NaNs at the
// near end wrap around to the far one.
template <typename Op, typename T>
int32_t rank_of(T x) {
  constexpr int32_t kInfinity = kSame<T, Half> ? 0x7c00 : 0x7f80;
  const int32_t sign = static_cast<i16>(x.bits) >> 15;
  const int32_t number = ((x.bits & 0x7fff) ^ sign) - sign;
  return static_cast<u16>(kSame<Op, Max> ? kInfinity + number : kInfinity - number);
}

template <typename Op, typename T, typename Index>
bool scatter_entries(const Entries& entries) {
  return for_each_entry<Index, sizeof(T)>(entries, [](void* element, const void* value) {
    if constexpr (kSame<Op, Set>) {
      std::memcpy(element, value, sizeof(T));  // Unlike an assignment of words, it is vectorised.
    } else if constexpr (kShortFloat<T>) {
      const T old = *static_cast<T*>(element);
      const T own = *static_cast<const T*>(value);
      const int32_t takes = (rank_of<Op>(old) - rank_of<Op>(own)) >> 31;  // A mask, and no branch.
      static_cast<T*>(element)->bits = old.bits ^ ((old.bits ^ own.bits) & takes);
    } else {
      T& target = *static_cast<T*>(element);
      const T own = *static_cast<const T*>(value);
      if constexpr (kIsExtreme<Op> && kNativeFloat<T>) {
        // A branch keeps the test for NaN out of the chain of updates to one element.
        if (__builtin_expect_with_probability(own != own, 0, 0.9999)) {
          target = own;
          return;
        }
      }
      target = Op::apply(target, own);
    }
  });
}

// The distinct elements that a block of entries names, found through a hash table.
template <typename W>
class Targets {
 public:
  explicit Targets(int64_t entries) : bits_(std::bit_width<u64>(kSlotsPerEntry * entries - 1)) {
    std::fill_n(slots_.begin(), 1 << bits_, 0);
  }

  template <typename Op>
  void add(std::byte* element, W value) {
    // An empty slot names a sentinel that matches, so only a collision takes a branch.
    elements_[0] = element;
    constexpr u64 kGoldenRatio = 0x9e3779b97f4a7c15;
    u64 slot = reinterpret_cast<uintptr_t>(element) * kGoldenRatio >> (64 - bits_);
    while (elements_[slots_[slot]] != element) slot = (slot + 1) & ((1 << bits_) - 1);
    const int64_t next = found_ + 1;
    elements_[next] = element;
    counts_[next] = 0;
    totals_[next] = Op::template identity<W>();
    const int64_t is_new = slots_[slot] == 0 ? 1 : 0;
    const int64_t own = slots_[slot] += is_new * next;
    found_ += is_new;
    ++counts_[own];
    totals_[own] = Op::apply(totals_[own], value);
  }

  void settle(const Entries& entries) {
    if (found_ == 0) return;
    visit_word(size_of(entries.dtype), [&]<typename Word> {
      const std::span elements(&elements_[1], found_);
      std::array<Word, kBlock + kSpare> cells;
      auto next = cells.begin();
      for (const std::byte* element : elements) std::memcpy(next++, element, sizeof(Word));
      // Whole vectors are settled without a buffer. The spare cells are never written back.
      const int64_t count = round_up(found_, kSpare);
      std::fill_n(next, kSpare, Word{});
      std::fill_n(&totals_[found_ + 1], kSpare, W{});
      std::fill_n(&counts_[found_ + 1], kSpare, 1);
      const bool counts = entries.options.reduce == Reduce::Mean || !entries.options.include_self ||
                          !kNativeFloat<W>;
      folds_for(entries.options.reduce, entries.dtype)
          .settle({{count},
                   dense_view(&cells, sizeof(Word), count),
                   dense_view(&totals_[1], sizeof(W), count),
                   counts ? dense_view(&counts_[1], sizeof(i64), count) : View2d{}},
                  entries.options);
      next = cells.begin();
      for (std::byte* element : elements) std::memcpy(element, next++, sizeof(Word));
    });
  }

 private:
  static constexpr int64_t kSlotsPerEntry = 8;
  static constexpr int64_t kSpare = kCacheLine / sizeof(W);

  int bits_;
  int64_t found_ = 0;
  std::array<u16, kSlotsPerEntry * kBlock> slots_;
  // Each of these starts with the sentinel.
  std::array<std::byte*, kBlock + 1> elements_;
  std::array<i64, 1 + kBlock + kSpare> counts_;
  std::array<W, 1 + kBlock + kSpare> totals_;
};

// It touches only the elements that have an entry.
template <typename Op, typename W, typename Index>
bool settle_entries(const Entries& shared) {
  const Entries entries = shared;  // A local copy, which no store can alias.
  const auto [count, rows] = entries.shape;
  for (int64_t first = 0; first < rows; first += kBlock / count) {
    const int64_t end = std::min(first + kBlock / count, rows);
    Targets<W> targets((end - first) * count);
    for (int64_t row = first; row < end; ++row) {
      for (int64_t i = 0; i < count; ++i) {
        int64_t target = entries.index.at<Index>(i, row);
        if (!entries.axis.admits(target)) [[unlikely]] {
          if (target != entries.axis.padding) return false;
          continue;
        }
        std::byte* const element = entries.table.row(row) + target * entries.stride;
        prefetch(element);
        targets.template add<Op>(element, entries.values.at<W>(i, row));
      }
    }
    targets.settle(entries);
  }
  return true;
}

template <typename Index>
bool count_entries(const Entries& entries) {
  return for_each_entry<Index, sizeof(u32)>(
      entries, [](void* counter, const void* /*value*/) { ++*static_cast<u32*>(counter); });
}

template <typename Op, typename T>
EntryKernel scatter_by(DType index) {
  return visit_index(index, []<typename Index> { return &scatter_entries<Op, T, Index>; });
}

}  // namespace

EntryKernel gather_kernel(DType dtype, DType index) {
  return visit_word(size_of(dtype), [&]<typename W>() -> EntryKernel {
    return visit_index(index, []<typename Index> { return &gather_entries<W, Index>; });
  });
}

EntryKernel scatter_kernel(Reduce reduce, DType dtype, DType index) {
  if (reduce == Reduce::Set) {
    return visit_word(size_of(dtype), [&]<typename W> { return scatter_by<Set, W>(index); });
  }
  return visit_dtype(dtype, [&]<typename T> {
    return visit_reducer<T>(reduce, [&]<typename Op> {
      constexpr bool kCompares = kShortFloat<T> && kIsExtreme<Op>;
      return scatter_by<Op, Select<kCompares, T, Wide<T>>>(index);
    });
  });
}

EntryKernel settle_kernel(Reduce reduce, DType dtype, DType index) {
  return visit_dtype(dtype, [&]<typename T> {
    return visit_reducer<T>(reduce, [&]<typename Op>() -> EntryKernel {
      return visit_index(index, []<typename Index> { return &settle_entries<Op, Wide<T>, Index>; });
    });
  });
}

EntryKernel count_kernel(DType index) {
  if (index == DType::UInt8) return count_entries<u8>;
  return visit_index(index, []<typename Index> { return &count_entries<Index>; });
}

void scale_numbers(void* numbers, int64_t count, DType dtype, const Value& factor) {
  visit_dtype(dtype, [&]<typename T> {
    const auto by = factor.as<Wide<T>>();
    for (auto& number : std::span(static_cast<Wide<T>*>(numbers), count)) {
      number = Prod::apply(number, by);
    }
  });
}

}  // namespace strew::cpu
