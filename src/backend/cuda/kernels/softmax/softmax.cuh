// The arithmetic of the four forms of softmax. Each boils a line down to a summary, which can be
// built in pieces and merged, and then maps every element with it. A thread may work on `kLines`
// lines at once.
#pragma once

#include "backend/cuda/kernels/common/team.cuh"
#include "core/reducers.h"

namespace strew::kernels {

/// A is float or double. `kRough` results are rounded to 16 bits, which hides `quick_exp`'s error.
template <typename A, int kLines, bool kLog, bool kRough>
class Forward {
 public:
  static constexpr bool kReadsSaved = false;
  static A padding() { return -infinity<A>(); }

  /// A line's exponentials sum to total * e^peak. The peak starts at the lowest finite number, so
  /// a stretch of -inf sums to 0 rather than NaN. A NaN or +inf shows in the total.
  struct Summary {
    A peak[kLines];
    A total[kLines] = {};

    Summary() {
      for (A& p : peak)
        p = static_cast<A>(kSame<A, float> ? -0x1.fffffep127 : -0x1.fffffffffffffp1023);
    }

    /// `for_each(f)` calls `f(line, input, saved)` on some of the elements. The quick exponential
    /// errs most on the terms that count least.
    template <typename ForEach>
    static Summary of(const ForEach& for_each) {
      Summary s;
      for_each([&](int l, A x, A /*saved*/) { s.peak[l] = fmax(s.peak[l], x); });
      for_each([&](int l, A x, A /*saved*/) { s.total[l] += quick_exp(x - s.peak[l]); });
      return s;
    }

    void add(int l, A x, A /*saved*/) {
      const A higher = fmax(peak[l], x);
      total[l] = total_below(l, higher) + quick_exp(x - higher);
      peak[l] = higher;
    }

    void merge(const Summary& other) {
      for (int l = 0; l < kLines; ++l) {
        const A higher = fmax(peak[l], other.peak[l]);
        total[l] = total_below(l, higher) + other.total_below(l, higher);
        peak[l] = higher;
      }
    }

    void merge_in_warp(const Team& team) {
      const Summary own = *this;
      team.reduce_in_warp(peak, [](A a, A b) { return fmax(a, b); });
      for (int l = 0; l < kLines; ++l) total[l] = own.total_below(l, peak[l]);
      team.reduce_in_warp(total, [](A a, A b) { return a + b; });
    }

    A total_below(int l, A higher) const { return total[l] * quick_exp(peak[l] - higher); }
  };

  /// With `safe`, a line that is masked whole, and so sums to zero, gives zeros.
  Forward(const Summary& summary, bool safe) {
    for (int l = 0; l < kLines; ++l) {
      peak_[l] = summary.peak[l];
      scale_[l] = kLog ? log(summary.total[l]) : 1 / summary.total[l];
      if (!kLog && safe && summary.total[l] == 0) scale_[l] = 0;
    }
  }

  A operator()(int l, A x, A /*saved*/) const {
    if constexpr (kLog) return x - peak_[l] - scale_[l];
    return (kRough ? quick_exp(x - peak_[l]) : exp(x - peak_[l])) * scale_[l];
  }

 private:
  A peak_[kLines];
  A scale_[kLines];
};

template <typename A, int kLines, bool kLog, bool kRough>
class Backward {
 public:
  static constexpr bool kReadsSaved = true;
  static A padding() { return 0; }

  struct Summary {
    A total[kLines] = {};

    template <typename ForEach>
    static Summary of(const ForEach& for_each) {
      Summary s;
      for_each([&](int l, A grad, A y) { s.add(l, grad, y); });
      return s;
    }

    void add(int l, A grad, A y) { total[l] += kLog ? grad : grad * y; }

    void merge(const Summary& other) {
      for (int l = 0; l < kLines; ++l) total[l] += other.total[l];
    }

    void merge_in_warp(const Team& team) {
      team.reduce_in_warp(total, [](A a, A b) { return a + b; });
    }
  };

  Backward(const Summary& summary, bool /*safe*/) : summary_(summary) {}

  A operator()(int l, A grad, A y) const {
    if constexpr (kLog) return grad - (kRough ? quick_exp(y) : exp(y)) * summary_.total[l];
    return y * (grad - summary_.total[l]);
  }

 private:
  Summary summary_;
};

/// The summary of a backward pass is a dot product for each line, which other kernels use too.
template <typename A, int kLines>
using DotProducts = typename Backward<A, kLines, /*kLog=*/false, /*kRough=*/false>::Summary;

template <bool kLog, bool kBackward, typename Out, typename In, int kLines>
using FormOf = Select<kBackward, Backward<Wide<In>, kLines, kLog, kShortFloat<Out>>,
                      Forward<Wide<In>, kLines, kLog, kShortFloat<Out>>>;

/// A form as it lies in memory, where it moves in wide words.
template <typename Form>
struct alignas(sizeof(Form) < 16 ? sizeof(Form) : 16) GroupForm : Form {};

}  // namespace strew::kernels
