// Each family's host code, as include/strew/detail/math describes it, on a queue.
#pragma once

#include "math/call.h"
#include "strew/detail/math/elementwise.h"
#include "strew/detail/math/norm.h"
#include "strew/detail/math/product.h"
#include "strew/detail/math/random.h"
#include "strew/detail/math/reduce.h"
#include "strew/detail/math/resample.h"
#include "strew/detail/math/sort.h"

namespace strew::math {

void map(const View& out, Op op, DType type, std::span<const Term> terms, Queue& queue);
void map_lists(std::span<const Run> out, Op op, DType type, std::span<const ListTerm> terms,
               Queue& queue);
void norm_lists(const View& out, Fold norm, std::span<const Run> runs, DType type, Queue& queue);
void optimise(const Step& step, Queue& queue);

/// What `Fold::GradientSums` reads beside `x`.
struct GradientTerms {
  /// Laid out as `x`.
  const ConstView& grad;
  /// Broadcasts to the results, and has their dtype.
  const ConstView& centre;
};

void reduce(const View& out, Fold fold, DType type, const ConstView& x, const FoldOptions& options,
            Queue& queue, const GradientTerms* gradient = nullptr);
void scan(const View& out, const View* positions, Fold fold, const ConstView& x, int dim,
          Queue& queue);

void normalise_rows(const View& out, const Saved& saved, const ConstView& x, const Affine& affine,
                    double epsilon, Queue& queue);
void normalise_rows_backward(const Gradients& out, const ConstView& grad, const ConstView& x,
                             const Saved& saved, const ConstView* weight, Queue& queue);
void normalise_channels(const View& out, const Saved* saved, const ConstView& x,
                        const Affine& affine, const ChannelNorm& norm, Queue& queue);
void normalise_channels_backward(const Gradients& out, const ConstView& grad, const ConstView& x,
                                 const Saved* saved, const ConstView* weight,
                                 const ChannelNorm& norm, Queue& queue);

/// `out` is the gradient of the input if `is_backward`.
void resample(const View& out, const ConstView& in, const ConstView* positions,
              const Resampling& how, bool is_backward, Queue& queue);

void sort(const View& values, const View& positions, const ConstView& x, int dim, bool descends,
          Queue& queue);
void search(const View& out, const ConstView& sorted, const ConstView& values, bool counts_equals,
            Queue& queue);

void multiply(const View& out, const ConstView& a, const ConstView& b, const Epilogue& epilogue,
              Queue& queue);
void convolve(const View& out, const ConstView& x, const ConstView& weight, const ConstView* bias,
              const Convolution& how, Queue& queue);
void convolve_backward(const View* of_input, const View* of_weight, const ConstView& grad,
                       const ConstView* x, const ConstView& weight, const ConstView* bias,
                       const Convolution& how, Queue& queue);
void attend(const View& out, const View& totals, const Attention& attention, Queue& queue);
void attend_backward(const std::array<View, 3>& gradients, const ConstView& grad,
                     const ConstView& out, const ConstView& totals, const Attention& attention,
                     Queue& queue);

/// A dropout also has `x` and `kept`.
void draw(const View& out, Distribution distribution, const Scalar& a, const Scalar& b,
          RandomKey key, Queue& queue, const ConstView* x = nullptr, const View* kept = nullptr);

}  // namespace strew::math
