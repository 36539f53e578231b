// The compiler vectorises these loops for each target, from the arithmetic that GPUs use too.
#include "backend/cpu/kernels/folds.h"

#include <bit>
#include <cstring>

#include "backend/cpu/kernels/casts.h"
#include "backend/cpu/kernels/moves.h"
#include "core/dtypes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/folds.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include "backend/cpu/kernels/reducers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {
namespace {

// Narrower rows fill too little of a vector to pay for keeping their totals in memory.
constexpr int64_t kFewestColumns = 5;

template <typename T>
HWY_INLINE const T* row_of(const Terms& terms, int64_t term) {
  return terms.values.row<T>(terms.rows != nullptr ? terms.rows[term] : term);
}

// Dense rows, one after another, a cache line at a time.
template <typename Op, typename T, bool kScales>
HWY_INLINE void fold_rows(Wide<T>* totals, u32* winners, const Terms& terms) {
  constexpr int64_t kLine = kCacheLine / sizeof(T);
  const int64_t width = terms.shape.columns;
  const int64_t term_bytes = width * terms.batch * sizeof(T);
  const int64_t ahead = terms.rows != nullptr ? rows_ahead(term_bytes, kTermsAhead) : 0;
  for (int64_t i = 0; i < terms.shape.rows; ++i) {
    const T* const row = row_of<T>(terms, i);
    const T* const later = row_of<T>(terms, i + ahead);
    const auto factor = kScales ? static_cast<const Wide<T>*>(terms.factors)[i] : Wide<T>{};
    const auto term = [&](int64_t c) {
      return kScales ? Prod::apply(convert<Wide<T>>(row[c]), factor) : convert<Wide<T>>(row[c]);
    };
    const auto add = [&](int64_t first, auto count) HWY_ATTR {
      prefetch(later + first);
      // The compiler would convert these without the processor's help.
      if constexpr (kSame<T, Half>) {
        for (int64_t c = first; count == kLine && c < first + kLine; c += kLanes<T>) {
          const auto own =
              kScales ? hn::Mul(load(row + c), hn::Set(Floats<T>(), factor)) : load(row + c);
          store(combine<Op>(load(totals + c), own), totals + c);
        }
        if (count == kLine) return;
      }
#pragma omp simd
      for (int64_t c = 0; c < int64_t{count}; ++c) {
        totals[first + c] = Op::apply(totals[first + c], term(first + c));
      }
    };
    if constexpr (kIsExtreme<Op>) {
      if (terms.positions != nullptr) {
        const u32 position = terms.positions[i];
#pragma omp simd
        for (int64_t c = 0; c < width; ++c) {
          winners[c] = blend(Op::beats(term(c), totals[c]), position, winners[c]);
        }
      }
    }
    constexpr std::integral_constant<int64_t, kLine> kWhole;
    int64_t done = 0;
    for (; done + kLine <= width; done += kLine) add(done, kWhole);
    prefetch(later + width - 1);
    if (done == width) continue;
    // Min and max are idempotent, so the last vector may overlap the one before it.
    if (kIsExtreme<Op> && done > 0) {
      add(width - kLine, kWhole);
    } else {
      add(done, width - done);
    }
  }
}

// Any terms, one column after another.
template <typename Op, typename T>
HWY_INLINE void fold_columns(Wide<T>* totals, u32* winners, const Terms& terms) {
  const auto [width, count] = terms.shape;
  const auto* const factors = static_cast<const Wide<T>*>(terms.factors);
  for (int64_t i = 0; i < count && terms.rows != nullptr; ++i) {
    prefetch(row_of<T>(terms, i + kTermsAhead));
  }
  for (int64_t c = 0; c < width; ++c) {
    Wide<T> total = totals[c];
    for (int64_t i = 0; i < count; ++i) {
      const T value = terms.values.at<T>(c, terms.rows != nullptr ? terms.rows[i] : i);
      auto term = convert<Wide<T>>(terms.conjugate ? conjugate(value) : value);
      if (factors != nullptr) term = Prod::apply(term, factors[i]);
      if constexpr (kIsExtreme<Op>) {
        if (terms.positions != nullptr && Op::beats(term, total)) winners[c] = terms.positions[i];
      }
      total = Op::apply(total, term);
    }
    totals[c] = total;
  }
}

template <auto kFold, typename Total>
void fold_batch(Total* totals, u32* winners, Terms terms) {
  for (int64_t b = 0; b < terms.batch; ++b) {
    const int64_t first = b * terms.shape.columns;
    kFold(totals + first, terms.positions != nullptr ? winners + first : nullptr, terms);
    terms.values.data += terms.batch_pitch;
  }
}

template <typename Op, typename T>
void fold(void* erased, u32* winners, const Terms& terms) {
  auto* const totals = static_cast<Wide<T>*>(erased);
  if (!terms.accumulates) {
    std::fill_n(totals, terms.shape.columns * terms.batch, Op::template identity<Wide<T>>());
  }
  if (terms.values.step == sizeof(T) && terms.shape.columns >= kFewestColumns && !terms.conjugate) {
    if (terms.factors == nullptr) {
      return fold_batch<fold_rows<Op, T, false>>(totals, winners, terms);
    }
    if constexpr (kNativeFloat<Wide<T>>) {
      return fold_batch<fold_rows<Op, T, true>>(totals, winners, terms);
    }
  }
  fold_batch<fold_columns<Op, T>>(totals, winners, terms);
}

// Cells whose places fit in a byte.
constexpr int64_t kStretch = 256;

// For each byte, the places of its set bits.
constexpr auto kSetBits = [] {
  std::array<std::array<u8, 8>, 256> places{};
  for (size_t byte = 0; byte < places.size(); ++byte) {
    for (size_t rest = byte, k = 0; rest != 0; rest &= rest - 1) {
      places[byte][k++] = std::countr_zero(rest);
    }
  }
  return places;
}();

// Settles up to `kStretch` dense cells into `after`. Lists the places of those that had an entry,
// and returns their number. A divisor of 0 marks one that had none, and without divisors a total
// that is the identity.
template <typename Op, typename T>
HWY_INLINE int64_t settle_stretch(T* after, u8* places, const T* before, const Wide<T>* totals,
                                  const Wide<T>* divisors, int64_t count,
                                  const ScatterOptions options) {
  constexpr u64 kEveryByte = 0x0101010101010101;
  const Floats<T> d;
  const hn::RebindToUnsigned<Floats<T>> words;
  const auto identity = hn::BitCast(words, hn::Set(d, Op::template identity<Wide<T>>()));
  int64_t found = 0;
#pragma GCC unroll 2
  for (int64_t i = 0; i < count; i += kLanes<T>) {
    const auto total = load(totals + i);
    const auto divisor = divisors != nullptr ? load(divisors + i) : total;
    const auto is_idle = divisors != nullptr
                             ? hn::Eq(divisor, hn::Zero(d))
                             : hn::RebindMask(d, hn::Eq(hn::BitCast(words, total), identity));
    std::array<uint8_t, sizeof(u64)> flags{};
    hn::StoreMaskBits(d, hn::Not(is_idle), flags.data());
    for (int64_t k = 0; k < kLanes<T>; k += 8) {
      const u64 own = bit_cast<u64>(kSetBits[flags[k / 8]]) + (i + k) * kEveryByte;
      std::memcpy(places + found, &own, sizeof(own));
      found += std::popcount(flags[k / 8]);
    }
    store(settled<Op>(load(before + i), total, divisor, options), after + i);
  }
  while (found > 0 && places[found - 1] >= count) --found;
  return found;
}

// Which cells had an entry cannot be predicted, so all are computed, and then those are written.
// What is not a run of whole vectors is read through a buffer.
template <typename Op, typename T>
void settle_floats(const Cells& cells, const ScatterOptions& options) {
  constexpr size_t kRoom = kBlock + kLanes<T>;
  std::array<T, kRoom> old;
  std::array<Wide<T>, kRoom> totals;
  std::array<Wide<T>, kRoom> divisors;
  std::array<i64, kRoom> counts;
  const i64 self = options.include_self ? 1 : 0;
  const bool has_counts = cells.counts.data != nullptr;
  for_each_block(cells.shape, [&](int64_t column, int64_t row, Shape2d block) HWY_ATTR {
    const int64_t area = block.area();
    const auto dense = [&]<typename U>(const View2d& all, std::array<U, kRoom>& buffer) {
      if (is_run(all, block, sizeof(U)) && area % kLanes<T> == 0) {
        return all.from(column, row).row<U>(0);
      }
      std::fill_n(&buffer[area], kLanes<T>, U{});
      move_2d(dense_view(&buffer, sizeof(U), block.columns), all.from(column, row), block,
              sizeof(U));
      return buffer.data();
    };
    if (has_counts) {
      const i64* const own = dense(cells.counts, counts);
#pragma omp simd
      for (int64_t i = 0; i < area; ++i) counts[i] = own[i] + (-own[i] >> 63 & self);  // No branch.
      std::fill_n(&divisors[area], kLanes<T>, 0);
      casts_for(kSame<T, double> ? DType::Float64 : DType::Float32, DType::Int64, false)
          .last(&divisors, &counts, area);
    }
    const T* const before = dense(cells.table, old);
    const Wide<T>* const own_totals = dense(cells.totals, totals);
    const View2d table = cells.table.from(column, row);
    const int64_t gap = block.rows == 1 ? 0 : table.pitch - block.columns * table.step;
    // Within a block, this multiplier and shift divide exactly.
    constexpr int kShift = 20;
    const int64_t per_row = gap == 0 ? 0 : ceil_div(int64_t{1} << kShift, block.columns);
    for (int64_t first = 0; first < area; first += kStretch) {
      std::array<T, kStretch> after;
      std::array<u8, kStretch + sizeof(u64)> places;
      const int64_t count = std::min(kStretch, area - first);
      const int64_t found =
          settle_stretch<Op>(after.data(), places.data(), before + first, own_totals + first,
                             has_counts ? &divisors[first] : nullptr, count, options);
      const auto write = [&](const auto& offset_of) {
#pragma GCC unroll 4
        for (int64_t k = 0; k < found; ++k) {
          *reinterpret_cast<T*>(table.data + offset_of(first + places[k])) = after[places[k]];
        }
      };
      if (!is_run(table, block, sizeof(T))) {
        write([&](int64_t i) { return i * table.step + (i * per_row >> kShift) * gap; });
      } else if (found < count) {
        write([](int64_t i) { return i * sizeof(T); });
      } else {
        move_2d(table.from(first, 0), dense_view(&after, sizeof(T), count), {count}, sizeof(T));
      }
    }
  });
}

template <typename Op, typename T>
void settle_cells(const Cells& shared, const ScatterOptions& options) {
  Cells cells = shared;  // A local copy, which no store can alias.
  const auto joins = [&](const View2d& view) { return is_run(view, cells.shape, view.step); };
  if (joins(cells.table) && joins(cells.totals) && joins(cells.counts)) {
    cells.shape = {cells.shape.area()};
  }
  const int64_t width = cells.shape.columns;
  const bool include_self = options.include_self;
  const bool mean = kSame<Op, Sum> && options.reduce == Reduce::Mean;
  const bool has_counts = cells.counts.data != nullptr;
  const bool is_dense = cells.table.step == sizeof(T) && cells.totals.step == sizeof(Wide<T>);
  const bool has_rows = has_counts && cells.counts.step == 0 && is_dense;
  if constexpr (kNativeFloat<Wide<T>>) {
    if (!has_rows) return settle_floats<Op, T>(cells, options);
  }
  for (int64_t row = 0; row < cells.shape.rows; ++row) {
    if (has_rows) {
      const i64 count = *cells.counts.row<i64>(row);
      if (count == 0) continue;
      T* const table = cells.table.row<T>(row);
      const auto* const totals = cells.totals.row<Wide<T>>(row);
      const auto settle_row = [&](auto with_self, auto averages) {
#pragma omp simd
        for (int64_t c = 0; c < width; ++c) {
          table[c] = settle<Op>(table[c], totals[c], count, with_self, averages);
        }
      };
      const auto settle_with = [&](auto with_self) {
        if constexpr (kSame<Op, Sum>) {
          if (mean) return settle_row(with_self, std::true_type());
        }
        settle_row(with_self, std::false_type());
      };
      include_self ? settle_with(std::true_type()) : settle_with(std::false_type());
      continue;
    }
    for (int64_t c = 0; c < width; ++c) {
      const auto total = cells.totals.at<Wide<T>>(c, row);
      const i64 count = has_counts ? cells.counts.at<i64>(c, row) : !is_identity<Op>(total);
      if (count == 0) continue;
      T& element = cells.table.at<T>(c, row);
      element = settle<Op>(element, total, count, include_self, mean);
    }
  }
}

template <typename T>
struct FoldsOf {
  template <typename Op>
  Folds operator()() const {
    return {fold<Op, T>, settle_cells<Op, T>};
  }
};

Folds choose(Reduce reduce, DType dtype) {
  return visit_dtype(dtype, [&]<typename T> { return visit_reducer<T>(reduce, FoldsOf<T>()); });
}

}  // namespace
}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::cpu {

HWY_EXPORT(choose);

Folds folds_for(Reduce reduce, DType dtype) { return HWY_DYNAMIC_DISPATCH(choose)(reduce, dtype); }

}  // namespace strew::cpu
#endif
