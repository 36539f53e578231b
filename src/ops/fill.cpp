#include "ops/checks.h"

namespace strew {
namespace {

void fill_with(const View& x, const Value& value, const Stream& stream) {
  if (!x.empty()) operators_of(stream).fill(noted(plan_fill(x, value)), stream);
}

// The same memory with each repeat, by a zero stride, visited once.
View without_repeats(const View& x) {
  std::array<int64_t, kMaxRank> shape;
  for (int d = 0; d < x.rank(); ++d) {
    shape[d] = x.stride(d) == 0 ? std::min<int64_t>(x.size(d), 1) : x.size(d);
  }
  const Layout layout({shape.data(), x.shape().size()}, x.strides());
  return {x.data(), x.dtype(), layout, x.device(), x.is_conjugate()};
}

}  // namespace

void fill(const View& x, const Scalar& value, const Stream& stream) {
  const Checks check{"fill", stream};
  check.usable({"x", x});
  fill_with(x, check.element("value", value, {"x", x}), stream);
}

void fill(const View& x, const ConstView& value, const Stream& stream) {
  const Checks check{"fill", stream};
  check.usable({"x", x});
  check.element_view({"value", value}, {"x", x});
  if (value.device() == Device::cpu()) {
    Value element;
    copy(View(&element, x.dtype(), {}, {}, x.is_conjugate()), value);
    fill_with(x, element, stream);
  } else {
    const View distinct = without_repeats(x);
    check.no_self_overlap({"x", distinct});
    copy(distinct, value, stream);
  }
}

void zero(const View& x, const Stream& stream) {
  const Checks check{"zero", stream};
  check.usable({"x", x});
  fill_with(x, {}, stream);
}

}  // namespace strew
