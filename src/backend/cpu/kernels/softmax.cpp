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

// The vectors of one row, or one vector from each row of a tile, in which case each SIMD lane is a
// line of its own. The last vector of a row overlaps the one before it. Each pass computes it first
// and stores it last, so the output may be an input.
template <typename Out, typename In, bool kRows>
class VectorSequence {
 public:
  HWY_INLINE VectorSequence(const SoftmaxTile& tile, int64_t number)
      : tile_(tile),
        number_(number),
        out_(start<Out>(kOut)),
        input_(start<In>(kInput)),
        saved_(start<In>(kSaved)),
        stride_(kRows ? kWidth : tile.views[kInput].pitch / int64_t{sizeof(In)}),
        steps_(kRows ? (tile.shape.columns - 1) / kWidth : tile.shape.rows - 1),
        last_(kRows ? tile.shape.columns - kWidth : steps_ * stride_) {}

  template <bool kLog>
  HWY_INLINE void forward() const {
    const V peak = tile_.pass == Pass::Emit ? read(tile_.peaks) : find_peak();
    const auto shifted = [&](int64_t at) { return hn::Sub(load(input_ + at), peak); };
    const auto exp_at = [&](int64_t at) { return boosted_exp<W>(shifted(at)); };
    const V unboost = hn::Set(d_, 1 / kBoost<W>);
    if (!kLog && tile_.pass == Pass::Whole) {
      W* const exponentials =
          kSame<Out, W> ? reinterpret_cast<W*>(out_) : static_cast<W*>(tile_.exponentials);
      const V tail = exp_at(last_);
      const V total = add_up(tail, [&](int64_t at) {
        const V term = exp_at(at);
        store(term, exponentials + at);
        return term;
      });
      const V scale = scale_for(hn::Set(d_, 1), total);
      return emit(hn::Mul(tail, scale),
                  [&](int64_t at) { return hn::Mul(load(exponentials + at), scale); });
    }

    const V total = tile_.pass == Pass::Emit ? read(tile_.totals)
                                             : hn::Mul(add_up(exp_at(last_), exp_at), unboost);
    if (tile_.pass == Pass::Summarise) {
      write(peak, tile_.peaks);
      write(total, tile_.totals);
    } else if constexpr (kLog) {
      const V nan = hn::Set(d_, std::numeric_limits<W>::quiet_NaN());
      const V log = hn::IfThenElse(hn::Gt(total, hn::Zero(d_)), hn::Log(d_, total), nan);
      emit_all([&](int64_t at) { return hn::Sub(shifted(at), log); });
    } else {
      const V scale = scale_for(unboost, total);
      emit_all([&](int64_t at) { return hn::Mul(exp_at(at), scale); });
    }
  }

  template <bool kLog>
  HWY_INLINE void backward() const {
    const auto term = [&](int64_t at) {
      return kLog ? load(input_ + at) : hn::Mul(load(input_ + at), load(saved_ + at));
    };
    const V total = tile_.pass == Pass::Emit ? read(tile_.totals) : add_up(term(last_), term);
    if (tile_.pass == Pass::Summarise) return write(total, tile_.totals);
    emit_all([&](int64_t at) {
      fetch(saved_, at);
      const V grad = load(input_ + at);
      const V y = load(saved_ + at);
      return kLog ? hn::NegMulAdd(exponential<W>(y), total, grad)
                  : hn::Mul(y, hn::Sub(grad, total));
    });
  }

 private:
  using W = Wide<In>;
  using V = Vector<In>;
  static constexpr int64_t kWidth = kLanes<In>;

  template <typename T>
  HWY_INLINE T* start(int k) const {
    return kRows ? tile_.views[k].row<T>(number_)
                 : tile_.views[k].row<T>(0) +
                       std::min(number_ * kWidth, tile_.shape.columns - kWidth);
  }

  HWY_INLINE V read(const void* lines) const {
    const auto* const numbers = static_cast<const W*>(lines);
    return kRows ? hn::Set(d_, numbers[number_]) : load(numbers + number_ * kWidth);
  }

  HWY_INLINE void write(V v, void* lines) const {
    if constexpr (kRows) {
      static_cast<W*>(lines)[number_] = hn::GetLane(v);
    } else {
      store(v, static_cast<W*>(lines) + number_ * kWidth);
    }
  }

  // Only a fully masked line sums to zero.
  HWY_INLINE V scale_for(V sum, V total) const {
    const V scale = hn::Div(sum, total);
    return tile_.safe ? hn::IfThenZeroElse(hn::Eq(total, hn::Zero(d_)), scale) : scale;
  }

  HWY_INLINE void fetch(const In* input, int64_t at) const {
    prefetch(input + at, tile_.ahead * sizeof(In));
  }

  // The peak is finite even if a line has only -inf, so that a masked tile of a longer line sums to
  // zero. A NaN may be lost here, but always shows in the sum.
  HWY_INLINE V find_peak() const {
    V even = load(input_ + last_);
    V odd = hn::Set(d_, std::numeric_limits<W>::lowest());
    for (int64_t step = 0; step < steps_; step += 2) {
      even = hn::Max(even, load(input_ + step * stride_));
      odd = hn::Max(odd, load(input_ + std::min((step + 1) * stride_, last_)));
    }
    const V peaks = hn::Max(even, odd);
    return kRows ? hn::MaxOfLanes(d_, peaks) : peaks;
  }

  template <typename Term>
  HWY_INLINE V add_up(V tail, const Term& term) const {
    V total = kRows ? hn::IfThenZeroElse(hn::FirstN(d_, steps_ * kWidth - last_), tail) : tail;
    fetch(input_, last_);
    for (int64_t first = 0; first < steps_; first += kBatch) {
      V batch = hn::Zero(d_);
      for (int64_t step = first; step < std::min(first + kBatch, steps_); ++step) {
        fetch(input_, step * stride_);
        batch = hn::Add(batch, term(step * stride_));
      }
      total = hn::Add(total, batch);
    }
    return kRows ? hn::SumOfLanes(d_, total) : total;
  }

  template <typename Result>
  HWY_INLINE void emit(V tail, const Result& result) const {
    for (int64_t step = 0; step < steps_; ++step) {
      prefetch(out_ + step * stride_, kRows ? kLookahead : tile_.ahead * sizeof(Out));
      store(result(step * stride_), out_ + step * stride_);
    }
    store(tail, out_ + last_);
  }

  template <typename Result>
  HWY_INLINE void emit_all(const Result& result) const {
    emit(result(last_), result);
  }

  Floats<In> d_{};
  const SoftmaxTile& tile_;
  int64_t number_;
  Out* out_;
  const In* input_;
  const In* saved_;
  int64_t stride_;
  int64_t steps_;  // Before the last vector.
  int64_t last_;
};

template <typename Out, typename In, bool kRows, bool kBackward, bool kLog>
HWY_FLATTEN void run_tile(const SoftmaxTile& shared) {
  const SoftmaxTile tile = shared;  // A local copy, which no store can alias.
  const int64_t sequences = kRows ? tile.shape.rows : (tile.shape.columns - 1) / kLanes<In> + 1;
  for (int64_t number = 0; number < sequences; ++number) {
    const VectorSequence<Out, In, kRows> sequence(tile, number);
    if constexpr (kBackward) {
      sequence.template backward<kLog>();
    } else {
      sequence.template forward<kLog>();
    }
  }
}

template <typename Out, typename In, bool kRows, bool kBackward>
SoftmaxKernel kernel_of(bool log) {
  return log ? run_tile<Out, In, kRows, kBackward, true>
             : run_tile<Out, In, kRows, kBackward, false>;
}

// T is the narrower of the two dtypes.
template <typename T>
SoftmaxKernel choose_for(SoftmaxForm form, bool has_rows, bool mixed) {
  if (!has_rows && form.backward) return kernel_of<T, T, false, true>(form.log);
  if (!has_rows) return kernel_of<Wide<T>, Wide<T>, false, false>(form.log);
  if (mixed) {
    return (form.backward ? kernel_of<T, Wide<T>, true, true>
                          : kernel_of<Wide<T>, T, true, false>)(form.log);
  }
  return (form.backward ? kernel_of<T, T, true, true> : kernel_of<T, T, true, false>)(form.log);
}

SoftmaxKernel choose(SoftmaxForm form, bool has_rows, DType out, DType in) {
  return visit_float(form.backward ? out : in,
                     [&]<typename T> { return choose_for<T>(form, has_rows, out != in); });
}

}  // namespace
}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::cpu {

HWY_EXPORT(choose);

SoftmaxKernel softmax_kernel(SoftmaxForm form, bool has_rows, DType out, DType in) {
  return HWY_DYNAMIC_DISPATCH(choose)(form, has_rows, out, in);
}

}  // namespace strew::cpu
#endif
