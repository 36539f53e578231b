#include "plan/join.h"

#include "core/arithmetic.h"
#include "plan/broadcast.h"
#include "plan/index.h"

namespace strew {
namespace {

View view_along(const ConstView& array, const Box& box, const auto& first_and_step) {
  Extents shape;
  Extents strides;
  int64_t offset = 0;
  for (int d = 0; d < box.strips.size(); ++d) {
    const auto [first, step] = first_and_step(box.strips[d]);
    shape.push_back(box.strips[d].length);
    strides.push_back(step * stride_of(array, d));
    offset += first * stride_of(array, d);
  }
  return {Operand(array).at(offset), array.dtype(), Layout(shape.ints(), strides.ints()),
          array.device(), array.is_conjugate()};
}

// The source itself, then what lies before and after it. Any may be empty.
std::array<Strip, 3> strips_of(int64_t padded, int64_t extent, int64_t before, PadMode mode) {
  const int64_t begin = std::clamp<int64_t>(before, 0, padded);
  const int64_t end = std::clamp<int64_t>(before + extent, 0, padded);
  const auto beyond = [&](int64_t first, int64_t length, int64_t edge, int64_t period) -> Strip {
    const int64_t at = first - before;
    if (mode == PadMode::Reflect) return {first, length, 2 * edge - at, -1};
    return mode == PadMode::Wrap ? Strip{first, length, at + period, 1}
                                 : Strip{first, length, edge, 0};
  };
  return {Strip{begin, end - begin, begin - before, 1}, beyond(0, begin, 0, extent),
          beyond(end, padded - end, extent - 1, -extent)};
}

}  // namespace

int64_t steps_below(const Walk& walk, uintptr_t address) {
  const Operand& dst = walk.operands[kDst];
  if (address <= dst.address) return 0;
  int64_t offset = ceil_div(static_cast<int64_t>(address - dst.address), dst.size());
  int64_t steps = 0;
  int64_t inner = walk.count();
  for (int d = walk.axes.size(); d-- > 0;) {
    const Axis& axis = walk.axes[d];
    const int64_t stride = std::max<int64_t>(axis.stride[kDst], 1);
    if (offset / stride >= axis.extent) return steps + inner;
    inner /= axis.extent;
    steps += offset / stride * inner;
    offset %= stride;
  }
  return steps + (offset > 0 ? 1 : 0);
}

const CopyPlan& PartPlanner::plan(const ConstView& part, int64_t offset, bool conjugate) {
  const std::array<Operand, 2> operands{{{Operand(out_).at(offset), out_.dtype()}, Operand(part)}};
  const auto same = [](Ints a, Ints b) {  // Too short for memcmp to pay.
    return std::ranges::mismatch(a, b).in1 == a.end();
  };
  bool is_alike = plan_ && plan_->conjugate == conjugate && operands_[kSrc].dtype == part.dtype() &&
                  same(layout_.shape(), part.shape()) && same(layout_.strides(), part.strides());
  for (int k = 0; k < 2 && is_alike; ++k) {
    Operand& words = plan_->walk.operands[k];
    const uintptr_t distance = operands[k].address - operands_[k].address;
    words.address += distance;
    is_alike = (distance & (words.size() - 1)) == 0;
  }
  operands_ = operands;
  if (is_alike) return *plan_;
  layout_ = part;
  const View dst(operands[kDst].at(), out_.dtype(), Layout(part.shape(), out_.strides()));
  return plan_.emplace(plan_copy(walk_of(dst, part), conjugate));
}

View Box::within(const ConstView& padded) const {
  return view_along(padded, *this, [](const Strip& strip) { return std::pair(strip.first, 1); });
}

View Box::source_in(const ConstView& x) const {
  return view_along(x, *this, [](const Strip& strip) {
    return std::pair(strip.source_first, strip.source_step);
  });
}

void for_each_box(Ints padded, Ints shape, Ints before, PadMode mode,
                  const std::function<void(const Box&)>& visit) {
  Box box;
  const auto extend = [&](const auto& self, bool is_padding) -> void {
    const int d = box.strips.size();
    if (d == std::ssize(shape)) {
      box.is_padding = is_padding;
      return visit(box);
    }
    // A constant is the same all along the other dimensions, so they need no more cuts.
    const auto strips = is_padding && mode == PadMode::Constant
                            ? std::array<Strip, 3>{{{0, padded[d], 0, 0}}}
                            : strips_of(padded[d], shape[d], before[d], mode);
    for (const Strip& strip : strips) {
      if (strip.length == 0) continue;
      box.strips.push_back(strip);
      self(self, is_padding || &strip != strips.data());
      box.strips.truncate(d);
    }
  };
  extend(extend, false);
}

PadGradientPlan plan_pad_gradient(const View& out, const ConstView& grad, Ints before,
                                  bool reflects) {
  const int parts = is_complex(out.dtype()) ? 2 : 1;
  const int size = size_of(out.dtype()) / parts;
  const DType part = size == 2 ? DType::Float16 : (size == 4 ? DType::Float32 : DType::Float64);
  const DType real = parts == 2 ? part : out.dtype();
  PadGradientPlan plan{.walk = {}, .axes = {}, .terms = 1};
  plan.axes.fill({0, 1, 1, 0, 0, 0, 0, 1, 0});
  plan.walk.operands = {Operand(out.data(), real), Operand(grad.data(), real)};
  plan.walk.add({parts, {1, 1}});
  for (int d = out.rank() - 1, k = 0, shift = 0; d >= 0; --d, ++k) {
    const int64_t extent = out.size(d);
    const int64_t after = grad.size(d) - before[d] - extent;
    Axis axis{extent, {parts * stride_of(out, d), parts * stride_of(grad, d)}};
    if (before[d] != 0 || after != 0) {
      const auto repeated = [&](int64_t added) {
        return added <= 0 ? -added : (reflects ? added + 1 : 1);
      };
      plan.axes.at(k) = {.stride = axis.stride[kSrc],
                         .extent = static_cast<i32>(extent),
                         .padded = static_cast<i32>(grad.size(d)),
                         .before = static_cast<i32>(before[d]),
                         .shift = shift,
                         .mask = static_cast<i32>(ceil_pow2(extent) - 1),
                         .plain = static_cast<i32>(repeated(before[d])),
                         .plain_end = static_cast<i32>(extent - repeated(after)),
                         .reflects = reflects ? 1 : 0};
      axis.stride[kCoordinates] = int64_t{1} << shift;
      shift += floor_log2(ceil_pow2(extent));
      plan.walk.advance({0, before[d] * axis.stride[kSrc]});
      const auto [fewer, more] =
          std::minmax({std::max<int64_t>(before[d], 0), std::max<int64_t>(after, 0)});
      plan.terms = std::min<int64_t>(
          plan.terms * (reflects ? 3 : 1 + more + (extent == 1 ? fewer : 0)), INT32_MAX);
    }
    plan.walk.add(axis);
  }
  plan.walk.simplify();
  return plan;
}

}  // namespace strew
