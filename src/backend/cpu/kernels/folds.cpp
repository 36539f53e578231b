// The compiler vectorises these loops for each target, from the arithmetic that GPUs use too.
#include "backend/cpu/kernels/folds.h"

#include "backend/cpu/kernels/memory.h"
#include "core/dtypes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/folds.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include <hwy/highway.h>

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
    const auto add = [&](int64_t first, auto count) {
      prefetch(later + first);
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
    if constexpr (kShortFloat<T>) {  // Their conversions are slow unless they are vectorised.
      if (!has_counts && is_dense && include_self && !mean) {
        T* const table = cells.table.row<T>(row);
        const float* const totals = cells.totals.row<float>(row);
#pragma omp simd
        for (int64_t c = 0; c < width; ++c) {
          const T settled = settle<Op>(table[c], totals[c], 1, true, false);
          table[c].bits = blend(is_identity<Op>(totals[c]), table[c].bits, settled.bits);
        }
        continue;
      }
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
