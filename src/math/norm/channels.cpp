// Batch norm and group norm: a reduction to each channel's sums, a small kernel on those, and a
// map.
#include "math/families.h"
#include "math/kernels/norm.h"
#include "math/teams.h"

namespace strew::math {
namespace {

// Two of sums, and up to four of coefficients.
constexpr int kPlanes = 6;

// The planes of `NormCellsArgs`.
class Cells {
 public:
  Cells(const ConstView& x, const ChannelNorm& norm, Queue& queue)
      : x_(x),
        norm_(norm),
        queue_(queue),
        variant_(variant_for({x.dtype()}, queue)),
        layout_({norm.spans_batch ? 1 : x.size(0), x.size(1), x.size(2), 1}),
        scratch_(queue.scratch(kPlanes * layout_.count() * size_of(type()))) {
    if (layout_.count() > INT32_MAX || x.size(2) > 4 * kMostThreadSteps * queue.limits().warp) {
      fail<UnsupportedError>("a norm of {} channels is beyond strew's limits", layout_.count());
    }
  }

  DType type() const { return number_type(variant_); }
  View plane(int p) const {
    return {Operand(scratch_.data(), type()).at(p * layout_.count()), type(), layout_};
  }
  /// A list with an element for each group, as it broadcasts to a plane.
  ConstView by_group(const ConstView& list) const {
    return {list.data(), list.dtype(), Layout({layout_.size(0), layout_.size(1), 1, 1})};
  }
  /// The same for each channel.
  View by_channel(const View& list) const {
    return {list.data(), list.dtype(), Layout({1, layout_.size(1), layout_.size(2), 1})};
  }

  /// `args` has what is particular to the pass. `affine` is any of the lists of that dtype.
  void settle(bool is_backward, kernels::NormCellsArgs args, const Saved* saved,
              std::initializer_list<const ConstView*> affine) const {
    const auto given =
        std::ranges::find_if(affine, [](const ConstView* list) { return list != nullptr; });
    args.planes = scratch_.data();
    if (saved != nullptr) {
      args.mean = saved->mean->data();
      args.scale = saved->scale.data();
    }
    if (norm_.running_mean != nullptr) {
      args.running_mean = norm_.running_mean->data();
      args.running_variance = norm_.running_variance->data();
    }
    const int64_t groups = layout_.count() / layout_.size(2);
    args.epsilon = number_bits(norm_.epsilon, variant_);
    args.momentum = number_bits(norm_.momentum != nullptr ? *norm_.momentum : 0, variant_);
    args.elements = number_bits(static_cast<double>(x_.count()) / groups, variant_);
    args.cells = layout_.count();
    args.channels = layout_.size(1) * layout_.size(2);
    args.group_size = layout_.size(2);
    args.is_frozen = norm_.is_frozen();
    const kernels::NormCells kernel{
        .backward = is_backward,
        .affine_type = given != affine.end() ? (*given)->dtype() : type(),
        .saved_type = saved != nullptr ? saved->scale.dtype() : type(),
        .running_type = norm_.running_mean != nullptr ? norm_.running_mean->dtype() : type(),
        .variant = variant_};
    queue_.launch({kernel, {ceil_div(groups, kernels::kThreads / queue_.limits().warp)}, args});
  }

 private:
  const ConstView& x_;
  const ChannelNorm& norm_;
  Queue& queue_;
  Variant variant_;
  Layout layout_;
  Scratch scratch_;
};

}  // namespace

void normalise_channels(const View& out, const Saved* saved, const ConstView& x,
                        const Affine& affine, const ChannelNorm& norm, Queue& queue) {
  const Cells cells(x, norm, queue);
  if (!norm.is_frozen()) {
    const View means = cells.plane(1);
    reduce(cells.plane(0), Fold::Moments, cells.type(), x,
           {.second = &means, .divisor = static_cast<double>(x.count()) / means.count()}, queue);
  }
  kernels::NormCellsArgs args{};
  args.weight = data_of(affine.weight);
  args.bias = data_of(affine.bias);
  cells.settle(false, args, saved, {affine.weight, affine.bias});
  const std::array<Term, 4> terms{x, cells.plane(2), cells.plane(3), cells.plane(4)};
  map(out, Op::Normalise, cells.type(), terms, queue);
}

void normalise_channels_backward(const Gradients& out, const ConstView& grad, const ConstView& x,
                                 const Saved* saved, const ConstView* weight,
                                 const ChannelNorm& norm, Queue& queue) {
  const Cells cells(x, norm, queue);
  const View weight_sums = cells.plane(0);
  const View bias_sums = cells.plane(1);
  const ConstView mean = cells.by_group(norm.is_frozen() ? *norm.running_mean : *saved->mean);
  const bool is_wide = mean.dtype() == cells.type();
  if (!is_wide) map(cells.plane(2), Op::Identity, cells.type(), std::array<Term, 1>{mean}, queue);
  const ConstView centre = is_wide ? mean : cells.plane(2);
  const GradientTerms terms{grad, centre};
  reduce(weight_sums, Fold::GradientSums, cells.type(), x, {.second = &bias_sums}, queue, &terms);

  kernels::NormCellsArgs args{};
  args.weight = data_of(weight);
  if (norm.spans_batch) {
    args.weight_grad = out.weight != nullptr ? out.weight->data() : nullptr;
    args.bias_grad = out.bias != nullptr ? out.bias->data() : nullptr;
  }
  cells.settle(true, args, saved, {weight, out.weight, out.bias});
  for (const auto& [list, sums] :
       {std::pair(out.weight, &weight_sums), std::pair(out.bias, &bias_sums)}) {
    if (list == nullptr || norm.spans_batch) continue;
    reduce(cells.by_channel(*list), Fold::Total, cells.type(), *sums, {}, queue);
  }
  if (out.input == nullptr) return;
  if (norm.is_frozen()) {
    return map(*out.input, Op::Multiply, cells.type(), std::array<Term, 2>{grad, cells.plane(3)},
               queue);
  }
  const std::array<Term, 6> all{grad,          x, cells.plane(2), cells.plane(3), cells.plane(4),
                                cells.plane(5)};
  map(*out.input, Op::NormaliseBackward, cells.type(), all, queue);
}

}  // namespace strew::math
