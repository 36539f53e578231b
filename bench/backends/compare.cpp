#include "compare.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

namespace strew::bench {
namespace {

constexpr int64_t kRuns = 2040;
constexpr int64_t kRunLength = 256;
// A sum that cancels errs by a share of its terms. The largest result stands in for their size.
constexpr double kShareOfLargest = 2e-5;

double epsilon_of(DType dtype) {
  if (dtype == DType::BFloat16) return 0x1p-7;
  return dtype == DType::Float16 ? 0x1p-10 : 0x1p-23;
}

int64_t count_unequal(const Tensor& expected, const Tensor& actual) {
  const int size = size_of(expected.dtype());
  const auto* a = static_cast<const char*>(expected.data());
  const auto* b = static_cast<const char*>(actual.data());
  int64_t unequal = 0;
  for (int64_t i = 0; i < expected.count(); ++i) {
    if (std::memcmp(a + i * size, b + i * size, size) != 0) ++unequal;
  }
  return unequal;
}

int64_t count_far(const Tensor& expected, const Tensor& actual, double epsilon) {
  const std::span a(static_cast<const double*>(expected.data()), expected.count());
  const std::span b(static_cast<const double*>(actual.data()), actual.count());
  double largest = 0;
  for (const double value : a) largest = std::max(largest, std::abs(value));
  int64_t far = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    const double allowance = epsilon * std::abs(a[i]) + kShareOfLargest * largest;
    if (!(std::abs(a[i] - b[i]) <= allowance)) ++far;  // NaN is far from everything.
  }
  return far;
}

}  // namespace

Tensor sample_of(const Tensor& x) {
  const Tensor list = x.reshape({-1});
  const Stream stream(x.device());
  const Tensor sample = Tensor::allocate({std::min(x.count(), kRuns * kRunLength)}, x.dtype());
  if (sample.count() == x.count()) {
    copy(sample, list, stream);
    return sample;
  }
  const Tensor runs = sample.reshape({kRuns, kRunLength});
  const int64_t step = (x.count() - kRunLength) / (kRuns - 1);
  copy(runs.slice(0, 0, -1), list.as_strided({kRuns - 1, kRunLength}, {step, 1}), stream);
  copy(runs.select(0, -1), list.slice(0, -kRunLength, {}), stream);
  return sample;
}

int64_t count_differences(const Tensor& expected, const Tensor& actual, bool exact) {
  if (exact) return count_unequal(expected, actual);
  return count_far(expected.to(DType::Float64), actual.to(DType::Float64),
                   epsilon_of(expected.dtype()));
}

}  // namespace strew::bench
