#include "plan/walk.h"

#include <cstdlib>

#include "core/dtypes.h"

namespace strew {
namespace {

bool is_faster(const Axis& a, const Axis& b, int leader) {
  for (int n = 0; n < kOperands; ++n) {
    const int k = (leader + n) % kOperands;
    const int64_t step_a = std::abs(a.stride[k]);
    const int64_t step_b = std::abs(b.stride[k]);
    if (step_a != 0 && step_b != 0 && step_a != step_b) return step_a < step_b;
  }
  return false;
}

bool continues(const Axis& inner, const Axis& outer) {
  return outer.stride == advanced({}, inner, inner.extent);
}

}  // namespace

int64_t Walk::count() const {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.extent;
  return count;
}

void Walk::advance(const Offsets& offsets) {
  for (int k = 0; k < kOperands; ++k) operands[k].address = operands[k].address_at(offsets[k]);
}

int Walk::place_of(const Axis& axis) const {
  int place = 0;
  while (place < axes.size() && !is_faster(axis, axes[place], leader)) ++place;
  return place;
}

void Walk::merge() {
  if (axes.size() == 1 && axes[0].extent != 1) return;
  int kept = 0;
  for (const Axis axis : axes) {
    if (axis.extent == 1) continue;
    if (kept > 0 && continues(axes[kept - 1], axis)) {
      axes[kept - 1].extent *= axis.extent;
    } else {
      axes[kept++] = axis;
    }
  }
  axes.truncate(kept);
  if (kept == 0) axes.push_back(kUnitAxis);
}

void Walk::simplify() {
  if (axes.size() == 1 && axes[0].stride[0] >= 0) return merge();
  const auto unsorted = axes;
  axes.truncate(0);
  for (Axis axis : unsorted) {
    if (axis.stride[0] < 0) {
      advance(advanced({}, axis, axis.extent - 1));
      axis.stride = advanced({}, axis, -1);
    }
    axes.insert(place_of(axis), axis);
  }
  merge();
}

void Walk::drop_repeats(int k) {
  for (Axis& axis : axes) {
    if (axis.stride[k] == 0) axis.extent = 1;
  }
  merge();
}

Walk Walk::pair(int first, int second) const {
  Walk walk;
  walk.operands = {operands[first], operands[second]};
  for (const Axis& axis : axes) {
    walk.axes.push_back({axis.extent, {axis.stride[first], axis.stride[second]}});
  }
  return walk;
}

int64_t Walk::pack(int k, int like) {
  int64_t count = 1;
  for (Axis& axis : axes) {
    const bool moves = axis.stride[like] != 0;
    axis.stride[k] = moves ? count : 0;
    if (moves) count *= axis.extent;
  }
  return count;
}

bool Walk::is_packed(int k) const {
  int64_t count = 1;
  for (const Axis& axis : axes) {
    if (axis.stride[k] == 0) continue;
    if (axis.stride[k] != count) return false;
    count *= axis.extent;
  }
  return true;
}

Span Walk::span_of(int k, std::initializer_list<Axis> inner) const {
  Span span;
  const auto add = [&](const Axis& axis) {
    (axis.stride[k] < 0 ? span.lowest : span.highest) += (axis.extent - 1) * axis.stride[k];
  };
  std::ranges::for_each(inner, add);
  std::ranges::for_each(axes, add);
  return span;
}

bool Walk::fits_32_bits(std::initializer_list<Axis> inner) const {
  constexpr int64_t kLimit = (int64_t{1} << 31) - (int64_t{1} << 24);
  for (int k = 0; k < kOperands; ++k) {
    if (span_of(k, inner).reach() > kLimit) return false;
  }
  return count() <= kLimit &&
         std::ranges::all_of(inner, [](const Axis& axis) { return axis.extent <= kLimit; });
}

int Walk::widest_vector(std::initializer_list<int> moved, int64_t other_stride) const {
  Offsets expected{};
  // The lowest set bit is the largest power of two that divides everything.
  auto multiples = static_cast<uint64_t>(axes[0].extent | other_stride);
  for (const int k : moved) {
    const int size = operands[k].size();
    if ((operands[k].address & (size - 1)) != 0) return 1;
    expected[k] = 1;
    multiples |= (operands[k].address | kWidestWord) / size;
    for (int d = 1; d < axes.size(); ++d) multiples |= axes[d].stride[k];
  }
  return axes[0].stride == expected ? 1 << std::countr_zero(multiples) : 1;
}

void Walk::vectorise(int width) {
  axes[0] = {axes[0].extent / width, advanced({}, axes[0], width)};
}

int Walk::widen(std::initializer_list<int> moved, int64_t other_stride) {
  const int width = widest_vector(moved, other_stride);
  vectorise(width);
  for (const int k : moved) {
    operands[k].dtype = bits_dtype(operands[k].size() * width);
    for (Axis& axis : axes) axis.stride[k] /= width;
  }
  merge();
  return width;
}

}  // namespace strew
