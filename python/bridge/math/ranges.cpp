// The operators whose elements follow from their places: ranges and triangles.
#include <ATen/native/RangeFactories.h>

#include "math/terms.h"

namespace strew::bridge::vk {
namespace {

/// Element i of the list `out` becomes `origin` + (`first` + i) * `step`.
void fill_ramp(const Tensor& out, int64_t first, const at::Scalar& origin, const at::Scalar& step,
               at::ScalarType type) {
  map_into(out, Op::Ramp, Terms(math::Counter{{1}, first}, origin, step), type);
}

void arange(at::TensorIterator& iterator, const at::Scalar& start, const at::Scalar& /*count*/,
            const at::Scalar& step) {
  const at::ScalarType dtype = iterator.dtype();
  fill_ramp(iterator.tensor(0).view(-1), 0, start, step,
            at::isIntegralType(dtype, false) ? at::kLong : dtype);
}

// Each half counts from its own end, so that both ends are exact.
void linspace(at::TensorIterator& iterator, const at::Scalar& start, const at::Scalar& end,
              int64_t count) {
  const at::ScalarType dtype = iterator.dtype();
  const bool is_whole = at::isIntegralType(dtype, false);
  const auto number = [&](const at::Scalar& x) {
    return is_whole ? x.toLong() * 1.0 : x.toComplexDouble();
  };
  const at::Scalar step = (number(end) - number(start)) / static_cast<double>(count - 1);
  const Tensor out = iterator.tensor(0).view(-1);
  const int64_t half = count / 2;
  fill_ramp(out.slice(0, 0, half), 0, number(start), step, is_whole ? at::kDouble : dtype);
  fill_ramp(out.slice(0, half), half + 1 - count, number(end), step,
            is_whole ? at::kDouble : dtype);
}

void serve_ranges() {
  set_stub(at::native::arange_stub, arange);
  set_stub(at::native::linspace_stub, linspace);
}

const Fronts ranges{{"arange", "linspace"}, serve_ranges};

/// The counter is how far an element lies inside the triangle.
template <auto kMeta, int kSide>
const Tensor& run_triangle(Call& call, const Tensor& self, int64_t diagonal) {
  const Tensor& out = result_like(call, kMeta(self, diagonal));
  at::assert_no_internal_overlap(out);
  call.check_no_partial_overlap(self);
  at::DimVector strides(self.dim() - 2, 0);
  strides.append({-kSide, kSide});
  const int64_t near = std::clamp(diagonal, -self.size(-2), self.size(-1));
  map_into(out, Op::KeepUnlessNegative,
           Terms(self, math::Counter{ints_of(strides), -kSide * near}));
  return out;
}

const Rows range_rows{
    row<run_triangle<at::meta::triu, 1>, Form::Out>("triu.out", kVk),
    row<run_triangle<at::meta::tril, -1>, Form::Out>("tril.out", kVk),
};

}  // namespace
}  // namespace strew::bridge::vk
