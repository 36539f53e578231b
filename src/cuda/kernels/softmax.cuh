// The arithmetic of the four forms of softmax. Each boils a line down to a summary, which can be
// built in pieces and merged, and then maps every element with it.
#pragma once

#include "core/reducers.h"
#include "cuda/kernels/team.cuh"

namespace strew::kernels {

/// A is float or double. `kRough` results are rounded to 16 bits, which hides `quick_exp`'s error.
template <typename A, bool kLog, bool kRough>
struct Forward {
  static constexpr bool kReadsSaved = false;
  static A padding() { return -infinity<A>(); }

  /// The line's exponentials sum to total * e^peak. The peak starts at the lowest finite number, so
  /// a stretch of -inf sums to 0 rather than NaN. A NaN or +inf shows in the total.
  struct Summary {
    A peak = static_cast<A>(kSame<A, float> ? -0x1.fffffep127 : -0x1.fffffffffffffp1023);
    A total = 0;

    void raise_peak(A higher) {
      total *= quick_exp(peak - higher);
      peak = higher;
    }

    /// `for_each(f)` calls `f(input, saved)` on some of the line's elements. The quick exponential
    /// errs most on the terms that count least.
    template <typename ForEach>
    void absorb(const ForEach& for_each) {
      A higher = peak;
      for_each([&](A x, A /*saved*/) { higher = fmax(higher, x); });
      raise_peak(higher);
      A sum = 0;
      for_each([&](A x, A /*saved*/) { sum += quick_exp(x - peak); });
      total += sum;
    }

    void merge(Summary other) {
      raise_peak(fmax(peak, other.peak));
      other.raise_peak(peak);
      total += other.total;
    }

    void merge_across(const Team& team) {
      raise_peak(team.reduce(peak, [](A a, A b) { return fmax(a, b); }));
      total = team.reduce(total, [](A a, A b) { return a + b; });
    }
  };

  explicit Forward(const Summary& summary)
      : peak(summary.peak), scale(kLog ? log(summary.total) : 1 / summary.total) {}

  A operator()(A x, A /*saved*/) const {
    if constexpr (kLog) return x - peak - scale;
    return (kRough ? quick_exp(x - peak) : exp(x - peak)) * scale;
  }

  A peak;
  A scale;
};

template <typename A, bool kLog, bool kRough>
struct Backward {
  static constexpr bool kReadsSaved = true;
  static A padding() { return 0; }

  struct Summary {
    A total = 0;

    template <typename ForEach>
    void absorb(const ForEach& for_each) {
      A sum = 0;
      for_each([&](A grad, A y) { sum += kLog ? grad : grad * y; });
      total += sum;
    }

    void merge(Summary other) { total += other.total; }

    void merge_across(const Team& team) {
      total = team.reduce(total, [](A a, A b) { return a + b; });
    }
  };

  explicit Backward(const Summary& summary) : total(summary.total) {}

  A operator()(A grad, A y) const {
    if constexpr (kLog) return grad - (kRough ? quick_exp(y) : exp(y)) * total;
    return y * (grad - total);
  }

  A total;
};

}  // namespace strew::kernels
