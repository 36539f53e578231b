// The compiler vectorises these loops for each target, from the arithmetic that GPUs use too.
#include "cpu/kernels/folds.h"

#include "core/dtypes.h"
#include "cpu/kernels/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/folds.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {
namespace {

// `read(row, column, factor)` gives one wide term.
template <typename Op, typename T, bool kDense, typename Read>
HWY_INLINE void fold_rows(Wide<T>* totals, u32* winners, const Terms terms, const Read& read) {
  constexpr int64_t kLine = kCacheLine / sizeof(T);
  const auto [width, count] = terms.sheet;
  const auto* const factors = static_cast<const Wide<T>*>(terms.factors);
  const int64_t ahead = rows_ahead(width * sizeof(T), kTermsAhead);
  for (int64_t i = 0; i < count; ++i) {
    const T* const row = terms.values.row<T>(terms.rows != nullptr ? terms.rows[i] : i);
    const T* const later = terms.rows != nullptr ? terms.values.row<T>(terms.rows[i + ahead]) : row;
    const Wide<T> factor = factors != nullptr ? factors[i] : Wide<T>{};
    if constexpr (kSame<Op, Min> || kSame<Op, Max>) {
      if (terms.names != nullptr) {
        const u32 name = terms.names[i];
        for (int64_t c = 0; c < width; ++c) {
          winners[c] = blend(Op::beats(read(row, c, factor), totals[c]), name, winners[c]);
        }
      }
    }
    const auto add = [&](int64_t c) { totals[c] = Op::apply(totals[c], read(row, c, factor)); };
    int64_t done = 0;
    if constexpr (kDense) {
      for (; done + kLine <= width; done += kLine) {
        prefetch(later + done);
#pragma omp simd
        for (int64_t c = 0; c < kLine; ++c) add(done + c);
      }
      prefetch(later + width - 1);
      if (done == width) continue;
      prefetch(later + done);
#pragma omp simd
      for (int64_t c = done; c < width; ++c) add(c);
    } else {
      for (int64_t c = 0; c < width; ++c) add(c);
    }
  }
}

template <typename Op, typename T>
void fold(void* erased, u32* winners, const Terms& terms) {
  using W = Wide<T>;
  auto* const totals = static_cast<W*>(erased);
  if (!terms.resumes) std::fill_n(totals, terms.sheet.count, Op::template identity<W>());

  const int64_t step = terms.values.step / static_cast<int64_t>(sizeof(T));
  const bool scales = terms.factors != nullptr;
  const bool conjugates = kComplex<T> && terms.conjugate;
  if (step == 1 && !conjugates && !scales) {
    return fold_rows<Op, T, true>(totals, winners, terms,
                                  [](const T* row, int64_t c, W) { return convert<W>(row[c]); });
  }
  if constexpr (kNativeFloat<W>) {
    if (step == 1) {
      return fold_rows<Op, T, true>(totals, winners, terms, [](const T* row, int64_t c, W factor) {
        return Prod::apply(convert<W>(row[c]), factor);
      });
    }
  }
  fold_rows<Op, T, false>(totals, winners, terms, [=](const T* row, int64_t c, W factor) {
    const W term = convert<W>(conjugates ? conjugate(row[c * step]) : row[c * step]);
    return scales ? Prod::apply(term, factor) : term;
  });
}

template <typename Op, typename T>
void settle_cells(const Cells& shared, const ScatterOptions& options) {
  const Cells cells = shared;  // No store can alias a copy.
  const auto [width, rows] = cells.sheet;
  const bool include_self = options.include_self;
  const bool mean = kSame<Op, Sum> && options.reduce == Reduce::Mean;
  const bool has_counts = cells.counts.data != nullptr;
  const bool has_rows = has_counts && cells.counts.step == 0 && cells.table.step == sizeof(T) &&
                        cells.totals.step == sizeof(Wide<T>);
  for (int64_t row = 0; row < rows; ++row) {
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
