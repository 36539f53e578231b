// The compiler vectorises these loops for each target, from the arithmetic that GPUs use too.
#include "backend/cpu/kernels/folds.h"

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

template <typename Op>
constexpr bool kIsExtreme = kSame<Op, Min> || kSame<Op, Max>;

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

// Whether one instruction stores some lanes of a vector, and leaves the others alone.
template <typename T>
constexpr bool kMasksStores = HWY_TARGET == HWY_AVX3 || (HWY_TARGET == HWY_AVX2 && sizeof(T) > 2);

// Whole vectors of dense cells. A divisor of 0 marks one that had no entry, and without divisors a
// total that is the identity does. Such a cell is rewritten unless `kMasksStores`.
template <typename Op, typename T>
HWY_INLINE void settle_vectors(T* table, const Wide<T>* totals, const Wide<T>* divisors,
                               int64_t count, const ScatterOptions options) {
  using Bits = hwy::UnsignedFromSize<sizeof(T)>;
  const Floats<T> d;
  const hn::RebindToUnsigned<Floats<T>> words;
  const hn::Rebind<Bits, Floats<T>> narrow;
  const auto identity = hn::BitCast(words, hn::Set(d, Op::template identity<Wide<T>>()));
  for (int64_t i = 0; i < count; i += kLanes<T>) {
    const auto total = load(totals + i);
    const auto divisor = divisors != nullptr ? load(divisors + i) : total;
    const auto is_idle = divisors != nullptr
                             ? hn::Eq(divisor, hn::Zero(d))
                             : hn::RebindMask(d, hn::Eq(hn::BitCast(words, total), identity));
    std::array<uint8_t, 8> lanes{};
    hn::StoreMaskBits(d, hn::Not(is_idle), lanes.data());
    const auto had_entry = hn::LoadMaskBits(narrow, lanes.data());
    std::array<T, kLanes<T>> rounded;
    store(settled<Op>(load(table + i), total, divisor, options), rounded.data());
    const auto bits = hn::LoadU(narrow, reinterpret_cast<const Bits*>(rounded.data()));
    auto* const cells = reinterpret_cast<Bits*>(table + i);
    if constexpr (kMasksStores<T>) {
      hn::BlendedStore(bits, had_entry, narrow, cells);
    } else {
      hn::StoreU(hn::IfThenElse(had_entry, bits, hn::LoadU(narrow, cells)), narrow, cells);
    }
  }
}

// Stores the elements that differ from what they were, with no branch.
template <typename T>
HWY_INLINE void write_changed(const View2d table, Shape2d block, const T* now, const T* before) {
  using Bits = hwy::UnsignedFromSize<sizeof(T)>;
  T unused;
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t c = 0; c < block.columns; ++c, ++now, ++before) {
      const std::array<T*, 2> targets{&unused, &table.at<T>(c, row)};
      *targets[bit_cast<Bits>(*now) != bit_cast<Bits>(*before) ? 1 : 0] = *now;
    }
  }
}

// Which cells had an entry cannot be predicted, so all are computed. What is not a run of whole
// vectors goes through buffers.
template <typename Op, typename T>
void settle_floats(const Cells& cells, const ScatterOptions& options) {
  constexpr size_t kRoom = kBlock + kLanes<T>;
  std::array<T, kRoom> before;
  std::array<T, kRoom> after;
  std::array<Wide<T>, kRoom> totals;
  std::array<Wide<T>, kRoom> divisors;
  std::array<i64, kRoom> counts;
  const i64 self = options.include_self ? 1 : 0;
  const bool has_counts = cells.counts.data != nullptr;
  for_each_block(cells.shape, [&](int64_t column, int64_t row, Shape2d block) HWY_ATTR {
    const int64_t area = block.area();
    const auto is_run = [&](const View2d& all, int size) {
      return block.rows == 1 && area % kLanes<T> == 0 && all.step == size;
    };
    const auto copied = [&]<typename U>(const View2d& all, std::array<U, kRoom>& buffer) {
      std::fill_n(&buffer[area], kLanes<T>, U{});
      move_2d(dense_view(&buffer, sizeof(U), block.columns), all.from(column, row), block,
              sizeof(U));
      return buffer.data();
    };
    const auto dense = [&]<typename U>(const View2d& all, std::array<U, kRoom>& buffer) {
      return is_run(all, sizeof(U)) ? all.from(column, row).row<U>(0) : copied(all, buffer);
    };
    if (has_counts) {
      const i64* const own = dense(cells.counts, counts);
      std::fill_n(&divisors[area], kLanes<T>, 0);
#pragma omp simd
      for (int64_t i = 0; i < area; ++i) {
        divisors[i] = static_cast<Wide<T>>(own[i] + std::min(own[i], self));
      }
    }
    const View2d table = cells.table.from(column, row);
    const bool is_in_place = kMasksStores<T> && is_run(table, sizeof(T));
    if (!is_in_place) std::copy_n(copied(cells.table, before), area + kLanes<T>, after.begin());
    settle_vectors<Op>(is_in_place ? table.row<T>(0) : after.data(), dense(cells.totals, totals),
                       has_counts ? divisors.data() : nullptr, area, options);
    if (!is_in_place) write_changed(table, block, after.data(), before.data());
  });
}

template <typename Op, typename T>
void settle_cells(const Cells& shared, const ScatterOptions& options) {
  Cells cells = shared;  // A local copy, which no store can alias.
  const auto is_run = [&](const View2d& view) {
    return view.pitch == view.step * cells.shape.columns;
  };
  if (is_run(cells.table) && is_run(cells.totals) && is_run(cells.counts)) {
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
