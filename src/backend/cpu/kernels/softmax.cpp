#include "backend/cpu/kernels/softmax.h"

#include "backend/cpu/kernels/memory.h"
#include "core/dtypes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/softmax.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include <hwy/contrib/math/math-inl.h>

#include "backend/cpu/kernels/exp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {
namespace {

// Vectors that are summed before their sum joins the rest, which keeps rounding errors small.
constexpr int64_t kBatch = 64;

// `Row` and `Columns` give the passes below one interface. A pass reads and writes a vector at a
// time, through a place `at`, and `PerLine` holds a number for each line.
//
// The last vector of a row overlaps the one before it. It is computed first and stored last, so the
// output may be an input.

// One line, which runs along the vectors.
template <typename Out, typename In, bool kFetches>
class Row {
 public:
  using W = Wide<In>;
  using V = Vector<In>;

  struct Body {
    int64_t column;
    bool prefetches = true;
  };
  struct Tail : Body {};
  struct PerLine {
    // An implicit constructor would be compiled for the baseline, which has no NEON vectors.
    HWY_INLINE PerLine() : all(hn::Zero(Floats<In>())) {}

    V all;
    HWY_INLINE V operator[](Body /*at*/) const { return all; }
  };

  HWY_INLINE Row(const SoftmaxTile& tile, int64_t layer, int64_t row)
      : tile_(tile),
        row_(row),
        out_(tile.views[kOut][layer].row<Out>(row)),
        input_(tile.views[kInput][layer].row<In>(row)),
        saved_(tile.views[kSaved][layer].row<In>(row)),
        kept_(kSame<Out, W> ? reinterpret_cast<W*>(out_) : tile.exponentials.row<W>(0)),
        steps_((tile.shape.columns - 1) / kWidth),
        last_{{tile.shape.columns - kWidth}} {}

  HWY_INLINE V input(Body at) const { return load(input_ + at.column); }
  HWY_INLINE V saved(Body at) const { return load(saved_ + at.column); }
  HWY_INLINE void keep(V v, Body at) { store(v, kept_ + at.column); }
  HWY_INLINE void keep(V v, Tail /*at*/) { kept_tail_ = v; }
  HWY_INLINE V kept(Body at) const { return load(kept_ + at.column); }
  HWY_INLINE V kept(Tail /*at*/) const { return kept_tail_; }
  HWY_INLINE void fetch(int k, Body at) const {
    if (kFetches && at.prefetches)
      prefetch((k == kInput ? input_ : saved_) + at.column, tile_.ahead[k]);
  }

  HWY_INLINE void read(PerLine& numbers, const void* from) const {
    numbers.all = hn::Set(d_, static_cast<const W*>(from)[row_]);
  }
  HWY_INLINE void write(const PerLine& numbers, void* to) const {
    static_cast<W*>(to)[row_] = hn::GetLane(numbers.all);
  }
  template <typename Change>
  HWY_INLINE void update(PerLine& numbers, const Change& change) const {
    numbers.all = change(numbers.all);
  }

  HWY_INLINE void find_peak(PerLine& peak, V lowest) const {
    V even = input(last_);
    V odd = lowest;
    for (int64_t step = 0; step < steps_; step += 2) {
      even = hn::Max(even, input({step * kWidth}));
      odd = hn::Max(odd, input({std::min((step + 1) * kWidth, last_.column)}));
    }
    peak.all = hn::MaxOfLanes(d_, hn::Max(even, odd));
  }

  template <typename Term>
  HWY_INLINE void add_up(PerLine& sum, const Term& term) const {
    V total = hn::IfThenZeroElse(hn::FirstN(d_, steps_ * kWidth - last_.column), term(last_));
    for (int64_t first = 0; first < steps_; first += kBatch) {
      std::array batch{hn::Zero(d_), hn::Zero(d_)};
      in_pairs(first, std::min(first + kBatch, steps_),
               [&](Body at, int k) { batch[k] = hn::Add(batch[k], term(at)); });
      total = hn::Add(total, hn::Add(batch[0], batch[1]));
    }
    sum.all = hn::SumOfLanes(d_, total);
  }

  template <typename Result>
  HWY_INLINE void emit(const Result& result) const {
    const V tail = result(last_);
    in_pairs(0, steps_, [&](Body at, int /*k*/) {
      if (kFetches && at.prefetches) prefetch(out_ + at.column, kLookahead);
      store(result(at), out_ + at.column);
    });
    store(tail, out_ + last_.column);
  }

 private:
  static constexpr int64_t kWidth = kLanes<In>;

  // Calls `visit(at, 0 or 1)` on some vectors. Two that share a cache line prefetch once.
  template <typename Visit>
  static HWY_INLINE void in_pairs(int64_t step, int64_t end, const Visit& visit) {
    for (; step + 1 < end; step += 2) {
      visit(Body{step * kWidth}, 0);
      visit(Body{(step + 1) * kWidth, kWidth * sizeof(W) >= kCacheLine}, 1);
    }
    if (step < end) visit(Body{step * kWidth}, 0);
  }

  Floats<In> d_{};
  const SoftmaxTile& tile_;
  int64_t row_;
  Out* out_;
  const In* input_;
  const In* saved_;
  W* kept_;
  V kept_tail_ = hn::Zero(d_);
  int64_t steps_;  // Before the last vector.
  Tail last_;
};

// A layer in which each SIMD lane is a line of its own. Passes sweep it row by row, since columns
// whose pitch is a power of two would evict each other from the cache.
template <typename Out, typename In, bool kFetches>
class Columns {
 public:
  using W = Wide<In>;
  using V = Vector<In>;

  struct At {
    int64_t row;
    int64_t column;
    /// Where the column would be if the last vector did not overlap.
    int64_t slot;
  };
  struct PerLine {
    alignas(kCacheLine) std::array<W, kStrip> numbers;
    HWY_INLINE V operator[](At at) const { return load(&numbers[at.slot]); }
    HWY_INLINE void set(At at, V v) { store(v, &numbers[at.slot]); }
  };

  HWY_INLINE Columns(const SoftmaxTile& tile, int64_t layer)
      : tile_(tile),
        out_(tile.views[kOut][layer]),
        input_(tile.views[kInput][layer]),
        saved_(tile.views[kSaved][layer]),
        last_{0, tile.shape.columns - kWidth, (tile.shape.columns - 1) / kWidth * kWidth} {}

  HWY_INLINE V input(At at) const { return load(address<In>(input_, at)); }
  HWY_INLINE V saved(At at) const { return load(address<In>(saved_, at)); }
  HWY_INLINE void keep(V v, At at) const { store(v, tile_.exponentials.row<W>(at.row) + at.slot); }
  HWY_INLINE V kept(At at) const { return load(tile_.exponentials.row<W>(at.row) + at.slot); }
  HWY_INLINE void fetch(int k, At at) const {
    if (kFetches) prefetch_l2(address<In>(k == kInput ? input_ : saved_, at), tile_.ahead[k]);
  }

  HWY_INLINE void read(PerLine& numbers, const void* from) const {
    sweep(0, [&](At at) { numbers.set(at, load(static_cast<const W*>(from) + at.column)); });
  }
  HWY_INLINE void write(const PerLine& numbers, void* to) const {
    sweep(0, [&](At at) { store(numbers[at], static_cast<W*>(to) + at.column); });
  }
  template <typename Change>
  HWY_INLINE void update(PerLine& numbers, const Change& change) const {
    sweep(0, [&](At at) { numbers.set(at, change(numbers[at])); });
  }

  HWY_INLINE void find_peak(PerLine& peak, V lowest) const {
    fold(
        peak, lowest, 0, tile_.shape.rows, [](V a, V b) { return hn::Max(b, a); },
        [&](At at) { return input(at); });
  }

  template <typename Term>
  HWY_INLINE void add_up(PerLine& sum, const Term& term) const {
    const auto add = [](V a, V b) { return hn::Add(a, b); };
    PerLine batch;
    for (int64_t first = 0; first < tile_.shape.rows; first += kBatch) {
      fold(first == 0 ? sum : batch, hn::Zero(Floats<In>()), first,
           std::min(first + kBatch, tile_.shape.rows), add, term);
      if (first > 0) sweep(0, [&](At at) { sum.set(at, add(sum[at], batch[at])); });
    }
  }

  template <typename Result>
  HWY_INLINE void emit(const Result& result) const {
    for (int64_t row = 0; row < tile_.shape.rows; ++row) {
      const At last{row, last_.column, last_.slot};
      const V tail = result(last);
      for (At at{row, 0, 0}; at.slot < last.slot; at.column = at.slot += kWidth) {
        if (kFetches) prefetch(address<Out>(out_, at), tile_.ahead[kOut]);
        store(result(at), address<Out>(out_, at));
      }
      store(tail, address<Out>(out_, last));
    }
  }

 private:
  static constexpr int64_t kWidth = kLanes<In>;
  // Rows that are folded in a register, between a load of their totals and a store.
  static constexpr int64_t kRowsAtOnce = 4;

  template <typename T>
  static HWY_INLINE T* address(const View2d& view, At at) {
    return view.row<T>(at.row) + at.column;
  }

  template <typename Visit>
  HWY_INLINE void sweep(int64_t row, const Visit& visit) const {
    for (int64_t slot = 0; slot <= last_.slot; slot += kWidth) {
      visit(At{row, std::min(slot, last_.column), slot});
    }
  }

  template <typename Combine, typename Term>
  HWY_INLINE void fold(PerLine& totals, V identity, int64_t begin, int64_t end,
                       const Combine& combine, const Term& term) const {
    for (int64_t first = begin; first < end; first += kRowsAtOnce) {
      const int64_t rows = std::min(kRowsAtOnce, end - first);
      sweep(first, [&](At at) {
        V total = first == begin ? identity : totals[at];
#pragma GCC unroll 4
        for (int64_t i = 0; i < kRowsAtOnce; ++i) {
          if (i < rows) total = combine(total, term(At{first + i, at.column, at.slot}));
        }
        totals.set(at, total);
      });
    }
  }

  const SoftmaxTile& tile_;
  View2d out_;
  View2d input_;
  View2d saved_;
  At last_;
};

template <bool kLog, typename Lines>
HWY_INLINE void forward(Lines lines, const SoftmaxTile& tile) {
  using W = typename Lines::W;
  using V = typename Lines::V;
  const Floats<W> d;
  typename Lines::PerLine peak;
  typename Lines::PerLine total;
  const auto shifted = [&](auto at) { return hn::Sub(lines.input(at), peak[at]); };
  const auto exp_at = [&](auto at) {
    lines.fetch(kInput, at);
    return boosted_exp<W>(shifted(at));
  };
  // Only a fully masked line sums to zero.
  const auto scale_to = [&](W sum) {
    lines.update(total, [&](V own) {
      const V scale = hn::Div(hn::Set(d, sum), own);
      return tile.safe ? hn::IfThenZeroElse(hn::Eq(own, hn::Zero(d)), scale) : scale;
    });
  };

  if (tile.pass == Pass::Emit) {
    lines.read(peak, tile.peaks);
    lines.read(total, tile.totals);
  } else {
    // The peak is finite even if a line has only -inf, so that a masked tile of a longer line sums
    // to zero. A NaN may be lost here, but always shows in the sum.
    lines.find_peak(peak, hn::Set(d, std::numeric_limits<W>::lowest()));
    if (!kLog && tile.pass == Pass::Whole) {
      lines.add_up(total, [&](auto at) {
        const V term = exp_at(at);
        lines.keep(term, at);
        return term;
      });
      scale_to(1);
      return lines.emit([&](auto at) { return hn::Mul(lines.kept(at), total[at]); });
    }
    lines.add_up(total, exp_at);
    lines.update(total, [&](V own) { return hn::Mul(own, hn::Set(d, 1 / kBoost<W>)); });
  }

  if (tile.pass == Pass::Summarise) {
    lines.write(peak, tile.peaks);
    lines.write(total, tile.totals);
  } else if constexpr (kLog) {
    const V nan = hn::Set(d, std::numeric_limits<W>::quiet_NaN());
    lines.update(total, [&](V own) {
      return hn::IfThenElse(hn::Gt(own, hn::Zero(d)), hn::Log(d, own), nan);
    });
    lines.emit([&](auto at) { return hn::Sub(shifted(at), total[at]); });
  } else {
    scale_to(1 / kBoost<W>);
    lines.emit([&](auto at) { return hn::Mul(exp_at(at), total[at]); });
  }
}

template <bool kLog, typename Lines>
HWY_INLINE void backward(const Lines lines, const SoftmaxTile& tile) {
  typename Lines::PerLine total;
  if (tile.pass == Pass::Emit) {
    lines.read(total, tile.totals);
  } else {
    lines.add_up(total, [&](auto at) {
      lines.fetch(kInput, at);
      return kLog ? lines.input(at) : hn::Mul(lines.input(at), lines.saved(at));
    });
  }
  if (tile.pass == Pass::Summarise) return lines.write(total, tile.totals);
  lines.emit([&](auto at) {
    lines.fetch(kSaved, at);
    const auto grad = lines.input(at);
    const auto y = lines.saved(at);
    return kLog ? hn::NegMulAdd(exponential<typename Lines::W>(y), total[at], grad)
                : hn::Mul(y, hn::Sub(grad, total[at]));
  });
}

template <typename Out, typename In, bool kRows, bool kBackward, bool kLog, bool kFetches = true>
HWY_FLATTEN void run_tile(const SoftmaxTile& shared) {
  // Only with so little arithmetic does a prefetch take a load's place.
  if constexpr (kFetches && kBackward && !kLog && kNativeFloat<Out>) {
    if (shared.ahead == std::array<int64_t, 3>{})
      return run_tile<Out, In, kRows, true, false, false>(shared);
  }
  const SoftmaxTile tile = shared;  // A local copy, which no store can alias.
  const auto run = [&](const auto& lines) {
    if constexpr (kBackward) {
      backward<kLog>(lines, tile);
    } else {
      forward<kLog>(lines, tile);
    }
  };
  for (int64_t layer = 0; layer < tile.layers; ++layer) {
    if constexpr (kRows) {
      for (int64_t row = 0; row < tile.shape.rows; ++row)
        run(Row<Out, In, kFetches>(tile, layer, row));
    } else {
      run(Columns<Out, In, kFetches>(tile, layer));
    }
  }
}

template <typename Out, typename In, bool kBackward>
SoftmaxKernel kernel_of(bool has_rows, bool log) {
  if (has_rows) {
    return log ? run_tile<Out, In, true, kBackward, true>
               : run_tile<Out, In, true, kBackward, false>;
  }
  return log ? run_tile<Out, In, false, kBackward, true>
             : run_tile<Out, In, false, kBackward, false>;
}

// T is the narrower of the two dtypes.
template <typename T>
SoftmaxKernel choose_for(SoftmaxForm form, bool has_rows, bool mixed) {
  const auto forwards = mixed ? kernel_of<Wide<T>, T, false> : kernel_of<T, T, false>;
  const auto backwards = mixed ? kernel_of<T, Wide<T>, true> : kernel_of<T, T, true>;
  return (form.backward ? backwards : forwards)(has_rows, form.log);
}

SoftmaxKernel choose(SoftmaxForm form, bool has_rows, DType out, DType in) {
  return visit_float(form.backward ? out : in,
                     [&]<typename T> { return choose_for<T>(form, has_rows, out != in); });
}

int64_t lanes_of(DType dtype) { return dtype == DType::Float64 ? kLanes<double> : kLanes<float>; }

}  // namespace
}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::cpu {

HWY_EXPORT(choose);
HWY_EXPORT(lanes_of);

int64_t vector_lanes(DType dtype) { return HWY_DYNAMIC_DISPATCH(lanes_of)(dtype); }

SoftmaxKernel softmax_kernel(SoftmaxForm form, bool has_rows, DType out, DType in) {
  return HWY_DYNAMIC_DISPATCH(choose)(form, has_rows, out, in);
}

}  // namespace strew::cpu
#endif
