// The operators that follow a mask.
#include "plan/mask.h"

#include <numeric>

#include "ops/checks.h"
#include "ops/conjugate.h"
#include "plan/broadcast.h"
#include "strew/detail/indexing.h"

namespace strew {
namespace {

void check_mask(const Checks& check, const ConstView& mask) {
  check.usable({"mask", mask});
  if (mask.dtype() != DType::Bool) {
    fail<DTypeError>("{}: mask is {}; it must be bool", check.op(), mask.dtype());
  }
}

void check_masked_output(const Checks& check, Named out, const ConstView& mask) {
  check.usable(out);
  check_mask(check, mask);
  check.broadcasts({"mask", mask}, out.name, out.view);
  check.no_self_overlap(out);
}

// A mask, broadcast to a shape that is not empty, whose true elements have been counted.
class CountedMask {
 public:
  CountedMask(const char* op, Ints shape, const ConstView& mask, const Stream& stream)
      : op_(op),
        shape_(shape),
        mask_(mask),
        stream_(stream),
        plan_{mask_walk(shape, {nullptr, DType::UInt8, {}}, mask), nullptr},
        counts_(DType::Int64, Layout({plan_.stretches()}), stream) {
    plan_.counts = static_cast<int64_t*>(counts_.data());
    operators_of(stream).count(noted(plan_), stream);
  }

  // Waits for the stream.
  int64_t total() const {
    std::array<int64_t, kMostStretches> counts;
    copy(View(counts.data(), DType::Int64, counts_), counts_, stream_);
    return std::reduce(counts.begin(), counts.begin() + counts_.count());
  }

  void compact(Compaction job, const ConstView& elements, const ConstView& list) const {
    const CompactionPlan plan{{mask_walk(shape_, elements, mask_), plan_.counts},
                              job,
                              Operand(list),
                              {list.count(), stride_of(list, 0), op_, 0}};
    operators_of(stream_).compact(noted(plan), stream_);
  }

 private:
  const char* op_;
  Ints shape_;
  const ConstView& mask_;
  const Stream& stream_;
  MaskPlan plan_;
  Temporary counts_;
};

void fill_masked(const View& x, const ConstView& mask, const Value& constant, const void* value,
                 const Stream& stream) {
  if (x.empty()) return;
  operators_of(stream).masked_fill(noted(plan_masked_fill(x, mask, constant, value)), stream);
}

}  // namespace

void detail::nonzero(const ConstView& x, const AllocateResult& allocate, const Stream& stream) {
  const Checks check{"nonzero", stream};
  check.usable({"x", x});
  check.numeric({"x", x});
  if (x.empty()) return void(allocate(0));
  std::optional<Temporary> truth;
  if (size_of(x.dtype()) > 1)
    copy(truth.emplace(DType::Bool, Layout(x.shape()), stream), x, stream);
  const CountedMask mask(check.op(), x.shape(), truth ? *truth : x, stream);
  const View out = allocate(mask.total());
  check.usable({"out", out});
  check.no_self_overlap({"out", out});
  check.disjoint({"out", out}, {"x", x});

  for (int d = 0; d < x.rank() && !out.empty(); ++d) {
    Extents strides(x.shape());
    for (int other = 0; other < x.rank(); ++other) strides[other] = other == d ? 1 : 0;
    const ConstView coordinate(nullptr, DType::UInt8, {x.shape(), strides.ints()});
    const ConstView column(Operand(out).at(d * out.stride(1)), DType::Int64,
                           {{out.size(0)}, {out.stride(0)}});
    mask.compact(Compaction::Locate, coordinate, column);
  }
}

Tensor nonzero(const ConstView& x, const Stream& stream) {
  std::optional<Tensor> out;
  const auto allocate = [&](int64_t length) -> View {
    return out.emplace(
        Tensor::allocate({x.rank(), length}, DType::Int64, stream.device()).permute({1, 0}));
  };
  detail::nonzero(x, std::cref(allocate), stream);
  return *out;
}

void detail::masked_select(const ConstView& x, const ConstView& mask,
                           const AllocateResult& allocate, const Stream& stream) {
  const Checks check{"masked_select", stream};
  check.usable({"x", x});
  check_mask(check, mask);
  Extents common(x.shape());
  if (!broadcast_into(common, mask.shape())) {
    fail<ShapeError>("masked_select: x is {} and mask is {}; they must broadcast to one shape",
                     x.shape(), mask.shape());
  }
  const Layout shape(common.ints());
  if (shape.empty()) return void(allocate(0));
  const CountedMask counted(check.op(), shape.shape(), mask, stream);
  const View out = allocate(counted.total());
  check.usable({"out", out});
  check.no_self_overlap({"out", out});
  check.disjoint({"out", out}, {"x", x});
  check.disjoint({"out", out}, {"mask", mask});
  if (out.empty()) return;

  counted.compact(Compaction::Select, x, out);
  match_conjugation(out, x, stream);
}

Tensor masked_select(const ConstView& x, const ConstView& mask, const Stream& stream) {
  std::optional<Tensor> out;
  const auto allocate = [&](int64_t length) -> View {
    return out.emplace(Tensor::allocate({length}, x.dtype(), stream.device()));
  };
  detail::masked_select(x, mask, std::cref(allocate), stream);
  return *out;
}

void masked_scatter(const View& out, const ConstView& mask, const ConstView& src,
                    const Stream& stream) {
  const Checks check{"masked_scatter", stream};
  check_masked_output(check, {"out", out}, mask);
  check.list({"src", src});
  check.same_dtype({"out", out}, {"src", src});
  check.disjoint({"out", out}, {"mask", mask});
  check.disjoint({"out", out}, {"src", src});
  if (out.empty()) return;

  std::optional<Temporary> conjugate;
  if (conjugates(out, src) && !src.empty()) {
    const int64_t length = std::min(src.count(), out.count());
    const View& held = conjugate.emplace(src.dtype(), Layout({length}), stream);
    operators_of(stream).copy(noted(plan_copy(walk_of(held, src), true)), stream);
  }
  CountedMask(check.op(), out.shape(), mask, stream)
      .compact(Compaction::Scatter, out, conjugate ? *conjugate : src);
}

void masked_fill(const View& x, const ConstView& mask, const Scalar& value, const Stream& stream) {
  const Checks check{"masked_fill", stream};
  check_masked_output(check, {"x", x}, mask);
  check.identical_or_disjoint({"x", x}, {"mask", mask});
  fill_masked(x, mask, check.element("value", value, {"x", x}), nullptr, stream);
}

void masked_fill(const View& x, const ConstView& mask, const ConstView& value,
                 const Stream& stream) {
  const Checks check{"masked_fill", stream};
  check_masked_output(check, {"x", x}, mask);
  check.identical_or_disjoint({"x", x}, {"mask", mask});
  check.element_view({"value", value}, {"x", x});
  if (value.device() == Device::cpu()) {
    Value element;
    copy(View(&element, x.dtype(), {}, {}, x.is_conjugate()), value);
    fill_masked(x, mask, element, nullptr, stream);
  } else {
    const Temporary element(x.dtype(), {}, stream);
    copy(View(element.data(), x.dtype(), {}, x.device(), x.is_conjugate()), value, stream);
    fill_masked(x, mask, {}, element.data(), stream);
  }
}

}  // namespace strew
