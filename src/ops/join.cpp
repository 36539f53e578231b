// `concatenate` and `pad`, which hand a backend their outputs' parts, and the adjoint of `pad`.
#include "strew/detail/join.h"

#include "ops/checks.h"
#include "ops/conjugate.h"
#include "plan/broadcast.h"

namespace strew {
namespace {

void join(const View& out, const Stream& stream, const auto& write_parts) {
  if (out.empty()) return;
  operators_of(stream).join(noted(JoinPlan{walk_of(out, out), std::cref(write_parts)}), stream);
}

void check_part(const Checks& check, const View& out, size_t number, const ConstView& part,
                int dim) {
  check.usable({"a part", part});
  if (part.dtype() != out.dtype()) {
    check.numeric({"out", out});
    check.numeric({"a part", part});
  }
  bool fits = part.rank() == out.rank();
  for (int d = 0; fits && d < out.rank(); ++d) fits = d == dim || part.size(d) == out.size(d);
  if (!fits) {
    fail<ShapeError>("concatenate: part {} is {} and out is {}; they may differ only in dim {}",
                     number, part.shape(), out.shape(), dim);
  }
  check.disjoint({"out", out}, {"a part", part});
}

// The most that a mode adds to one end of so many elements.
int64_t widest_padding(PadMode mode, int64_t extent) {
  switch (mode) {
    case PadMode::Constant: return INT64_MAX;
    case PadMode::Reflect: return std::max<int64_t>(extent - 1, 0);
    case PadMode::Replicate: return extent == 0 ? 0 : INT64_MAX;
    case PadMode::Wrap: return extent;
  }
  fail<ValueError>("pad: mode is {}, which is no PadMode", static_cast<int>(mode));
}

void check_padding(const Checks& check, Named padded, Named x, Ints before, PadMode mode) {
  constexpr int64_t kFarthest = int64_t{1} << 60;
  check.usable(padded);
  check.usable(x);
  check.same_dtype(padded, x);
  widest_padding(mode, 0);
  if (padded.view.rank() != x.view.rank() || std::ssize(before) != x.view.rank()) {
    fail<ShapeError>("{}: {} is {}, {} is {} and before is {}; they must have one rank", check.op(),
                     padded.name, padded.view.shape(), x.name, x.view.shape(), before);
  }
  for (int d = 0; d < x.view.rank() && !padded.view.empty(); ++d) {
    const int64_t extent = x.view.size(d);
    if (before[d] < -kFarthest || before[d] > kFarthest ||
        std::max(extent, padded.view.size(d)) > kFarthest) {
      fail<ShapeError>("{}: before and the extents must lie within 2^60", check.op());
    }
    const int64_t added = std::max(before[d], padded.view.size(d) - before[d] - extent);
    if (added > widest_padding(mode, extent)) {
      fail<ShapeError>("{}: {} is {}, and this mode cannot add {} elements to an end of dim {}",
                       check.op(), x.name, x.view.shape(), added, d);
    }
  }
}

// One thread takes a whole sum. So wide corners are summed along one dimension after another, in
// the wide dtype.
void sum_repeats(const View& out, const ConstView& grad, Ints before, bool reflects,
                 const Stream& stream) {
  constexpr int64_t kManyTerms = 1 << 9;
  constexpr int64_t kMostTerms = 1 << 14;
  const PadGradientPlan plan = plan_pad_gradient(out, grad, before, reflects);
  Extents padded;
  for (int d = 0; d < out.rank(); ++d) {
    if (before[d] != 0 || grad.size(d) != out.size(d)) padded.push_back(d);
  }
  if (plan.terms <= kManyTerms || padded.size() == 1) {
    if (plan.terms > kMostTerms) {
      fail<UnsupportedError>("pad_backward: an end of a dimension has 2^14 elements or more added");
    }
    operators_of(stream).pad_gradient(noted(plan), stream);
    match_conjugation(out, grad, stream);
  } else if (const DType wide = wide_dtype(out.dtype()); wide != out.dtype()) {
    const Temporary terms(wide, Layout(grad.shape()), stream);
    const Temporary sums(wide, Layout(out.shape()), stream);
    copy(terms, grad, stream);
    sum_repeats(sums, terms, before, reflects, stream);
    copy(out, sums, stream);
  } else {
    const auto d = static_cast<int>(padded[0]);
    Extents shape(grad.shape());
    Extents rest(before);
    Extents own(before);
    shape[d] = out.size(d);
    std::ranges::fill(own, 0);
    std::swap(own[d], rest[d]);
    const Temporary sums(wide, Layout(shape.ints()), stream);
    sum_repeats(sums, grad, own.ints(), reflects, stream);
    sum_repeats(out, sums, rest.ints(), reflects, stream);
  }
}

}  // namespace

void detail::concatenate(const View& out, size_t count, const PartAt& part_at, int dim,
                         const Stream& stream) {
  const Checks check{"concatenate", stream};
  check.usable({"out", out});
  check.no_self_overlap({"out", out});
  dim = check.dim(dim, out);
  int64_t left = extent_of(out, dim);
  for (size_t i = 0; i < count && left >= 0; ++i) {
    const ConstView part = part_at(i);
    check_part(check, out, i, part, dim);
    left -= extent_of(part, dim);
  }
  if (left != 0) {
    fail<ShapeError>("concatenate: out is {}, but the parts are {} in dim {}", out.shape(),
                     left < 0 ? "longer" : "shorter", dim);
  }

  join(out, stream, [&](PartWriter& writer) {
    PartPlanner planner(out);
    for (int64_t first = 0, i = 0; first < extent_of(out, dim); ++i) {
      const ConstView part = part_at(i);
      if (part.empty()) continue;
      writer.copy(planner.plan(part, first * stride_of(out, dim), conjugates(out, part)));
      first += extent_of(part, dim);
    }
  });
}

void concatenate(const View& out, std::span<const ConstView> parts, int dim, const Stream& stream) {
  const auto part_at = [&](size_t i) { return parts[i]; };
  detail::concatenate(out, parts.size(), std::cref(part_at), dim, stream);
}

void pad(const View& out, const ConstView& x, Ints before, const PadOptions& options,
         const Stream& stream) {
  const Checks check{"pad", stream};
  check_padding(check, {"out", out}, {"x", x}, before, options.mode);
  check.no_self_overlap({"out", out});
  check.disjoint({"out", out}, {"x", x});
  const Value value =
      options.value ? check.element("value", *options.value, {"out", out}) : Value{};

  join(out, stream, [&](PartWriter& writer) {
    const auto write = [&](const Box& box) {
      if (box.is_padding && options.mode == PadMode::Constant) {
        writer.fill(plan_fill(box.within(out), value));
      } else {
        writer.copy(plan_copy(walk_of(box.within(out), box.source_in(x)), conjugates(out, x)));
      }
    };
    for_each_box(out.shape(), x.shape(), before, options.mode, std::cref(write));
  });
}

void detail::pad_backward(const View& out, const ConstView& grad, Ints before, PadMode mode,
                          const Stream& stream) {
  constexpr int64_t kLongest = 1 << 29;
  const Checks check{"pad_backward", stream};
  check_padding(check, {"grad", grad}, {"out", out}, before, mode);
  if (!is_complex(out.dtype())) check.floating({"out", out});
  check.no_self_overlap({"out", out});
  check.disjoint({"out", out}, {"grad", grad});
  if (out.empty() || grad.empty()) return zero(out, stream);
  bool suits = mode == PadMode::Reflect || mode == PadMode::Replicate;
  for (int d = 0; d < out.rank(); ++d) {
    if (before[d] == 0 && grad.size(d) == out.size(d)) continue;
    suits &= d >= out.rank() - kPaddedAxes &&
             std::max({std::abs(before[d]), grad.size(d), out.size(d)}) < kLongest;
  }
  if (!suits) {
    fail<UnsupportedError>(
        "pad_backward: it reflects or replicates only the last three dimensions, of under 2^29 "
        "elements");
  }
  sum_repeats(out, grad, before, mode == PadMode::Reflect, stream);
}

}  // namespace strew
