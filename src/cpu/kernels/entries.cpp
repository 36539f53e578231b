// These loops are scalar, since a vector gather or scatter takes at least as long for each lane.
#include "cpu/kernels/entries.h"

#include <cstdlib>
#include <span>

#include "cpu/kernels/memory.h"

namespace strew::cpu {
namespace {

// Entries between two rounds of prefetches.
constexpr int kRound = 8;
// Entries from the prefetch of an element of the table to its use.
constexpr int64_t kEntriesAhead = 32;

// Takes the whole rounds of a row with a dense index and one line, and returns how many entries
// that was, or -1. `kStride` is the line's stride, if that is known.
template <typename Index, int kStride, bool kFar, typename Visit, typename Skip>
[[gnu::always_inline]] inline int64_t visit_rounds(const Entries& entries, int64_t row,
                                                   int64_t next_line_bytes, const Visit& visit,
                                                   const Skip& skip) {
  const auto* const index = entries.index.row<const Index>(row);
  std::byte* const line = entries.table.row(row);
  std::byte* value = entries.values.row(row);
  const int64_t step = entries.values.step;
  const int64_t stride = kStride != 0 ? kStride : entries.stride;
  const auto bound = static_cast<uint64_t>(entries.bound);
  const int64_t pitch = entries.copy_pitch;
  const std::array<std::byte*, kCopies> copies{line, line + pitch, line + 2 * pitch,
                                               line + 3 * pitch};
  const int64_t last = entries.sheet.count - kRound - (kFar ? kEntriesAhead : 0);
  const int64_t line_pitch = entries.table.pitch;
  int64_t i = 0;
  for (; i <= last; i += kRound) {
    prefetch(index + i, kLookahead);
    prefetch(value, kLookahead);
    if (i / kRound * kCacheLine < next_line_bytes) {
      prefetch_far(line, line_pitch + i / kRound * kCacheLine);
    }
#pragma GCC unroll 8
    for (int k = 0; k < kRound; ++k, value += step) {
      if constexpr (kFar)
        prefetch(line, static_cast<uint64_t>(index[i + k + kEntriesAhead]) * stride);
      const int64_t target = index[i + k];
      if (static_cast<uint64_t>(target) >= bound) [[unlikely]] {
        if (target != entries.padding) return -1;
        skip(value);
        continue;
      }
      visit(copies[k % kCopies] + target * stride, value);
    }
  }
  return i;
}

constexpr auto kIgnore = [](void* /*value*/) {};

// Calls `visit(element of the table, value)` for each entry, or `skip(value)` if it is padding.
template <typename Index, int kSize, typename Visit, typename Skip = decltype(kIgnore)>
bool for_each_entry(const Entries& shared, const Visit& visit, const Skip& skip = kIgnore) {
  const Entries entries = shared;  // No store can alias a copy.
  const auto [count, rows] = entries.sheet;
  const bool has_rounds =
      entries.index.step == sizeof(Index) && entries.table.step == 0 && count >= kRound;
  // A line that outgrows the cache has each element fetched ahead. A shorter one is fetched whole,
  // while the row before it runs, if its entries will touch most of it.
  const int64_t line_bytes = entries.bound * std::min(std::abs(entries.stride), kCacheLine);
  const bool is_far = line_bytes > limits().core_cache || entries.stride != kSize;
  const bool fetches_lines = !is_far && line_bytes / kCacheLine <= count / kRound;
  for (int64_t row = 0; row < rows; ++row) {
    int64_t i = 0;
    if (has_rounds) {
      const int64_t next_line_bytes = fetches_lines && row + 1 < rows ? line_bytes : 0;
      i = is_far ? visit_rounds<Index, 0, true>(entries, row, 0, visit, skip)
                 : visit_rounds<Index, kSize, false>(entries, row, next_line_bytes, visit, skip);
      if (i < 0) return false;
    }
    for (; i < count; ++i) {
      const int64_t target = entries.index.at<Index>(i, row);
      if (static_cast<uint64_t>(target) >= static_cast<uint64_t>(entries.bound)) [[unlikely]] {
        if (target != entries.padding) return false;
        skip(entries.values.from(i, row).data);
        continue;
      }
      std::byte* const line =
          entries.table.from(i, row).data + (i & (kCopies - 1)) * entries.copy_pitch;
      visit(line + target * entries.stride, entries.values.from(i, row).data);
    }
  }
  return true;
}

template <typename W, typename Index>
bool gather_entries(const Entries& entries) {
  const auto move = [](const void* element, void* value) {
    *static_cast<W*>(value) = *static_cast<const W*>(element);
  };
  const auto clear = [](void* value) { *static_cast<W*>(value) = {}; };
  return for_each_entry<Index, sizeof(W)>(entries, move, clear);
}

template <typename Op, typename T, typename Index>
bool scatter_entries(const Entries& entries) {
  return for_each_entry<Index, sizeof(T)>(entries, [](void* element, const void* value) {
    T& target = *static_cast<T*>(element);
    target = Op::apply(target, *static_cast<const T*>(value));
  });
}

// Finds equal indices by comparing, so it never looks at an element that has no entry.
template <typename Op, typename T, typename Index>
bool settle_entries(const Entries& shared) {
  const Entries entries = shared;  // No store can alias a copy.
  const bool mean = entries.options.reduce == Reduce::Mean;
  std::array<int64_t, kShortLane> targets;
  std::array<int64_t, kShortLane> counts;
  std::array<Wide<T>, kShortLane> totals;
  for (int64_t row = 0; row < entries.sheet.rows; ++row) {
    const Grid line{entries.table.row(row), entries.stride};
    int64_t found = 0;
    for (int64_t i = 0; i < entries.sheet.count; ++i) {
      const int64_t target = targets[found] = entries.index.at<Index>(i, row);
      if (static_cast<uint64_t>(target) >= static_cast<uint64_t>(entries.bound)) [[unlikely]] {
        if (target != entries.padding) return false;
        continue;
      }
      prefetch(line.data, target * line.step);
      counts[found] = 0;
      totals[found] = Op::template identity<Wide<T>>();
      int64_t slot = 0;
      while (targets[slot] != target) ++slot;
      found = std::max(found, slot + 1);
      ++counts[slot];
      totals[slot] = Op::apply(totals[slot], entries.values.at<Wide<T>>(i, row));
    }
    for (int64_t slot = 0; slot < found; ++slot) {
      T& element = line.at<T>(targets[slot], 0);
      element = settle<Op>(element, totals[slot], counts[slot], entries.options.include_self, mean);
    }
  }
  return true;
}

template <typename Index>
bool count_entries(const Entries& entries) {
  return for_each_entry<Index, sizeof(u32)>(
      entries, [](void* counter, const void* /*value*/) { ++*static_cast<u32*>(counter); });
}

template <typename Op, typename T>
EntryLoop scatter_by(DType index) {
  return index == DType::Int32 ? scatter_entries<Op, T, i32> : scatter_entries<Op, T, i64>;
}

}  // namespace

EntryLoop gather_loop(DType dtype, DType index) {
  return visit_word(size_of(dtype), [&]<typename W>() -> EntryLoop {
    return index == DType::Int32 ? gather_entries<W, i32> : gather_entries<W, i64>;
  });
}

EntryLoop scatter_loop(Reduce reduce, DType dtype, DType index) {
  if (reduce == Reduce::Set) {
    return visit_word(size_of(dtype), [&]<typename W> { return scatter_by<Set, W>(index); });
  }
  return visit_dtype(dtype, [&]<typename T> {
    return visit_reducer<T>(reduce, [&]<typename Op> { return scatter_by<Op, Wide<T>>(index); });
  });
}

EntryLoop settle_loop(Reduce reduce, DType dtype, DType index) {
  return visit_dtype(dtype, [&]<typename T> {
    return visit_reducer<T>(reduce, [&]<typename Op>() -> EntryLoop {
      return index == DType::Int32 ? settle_entries<Op, T, i32> : settle_entries<Op, T, i64>;
    });
  });
}

EntryLoop count_loop(DType index) {
  if (index == DType::UInt8) return count_entries<u8>;
  return index == DType::Int32 ? count_entries<i32> : count_entries<i64>;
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
