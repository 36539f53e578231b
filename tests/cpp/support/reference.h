// The reference of `python -m strew check`, with its verdicts as GoogleTest's.
#pragma once

#include <gtest/gtest.h>

#include "check/reference/guarded.h"
#include "check/reference/operators.h"

namespace strew {

inline std::ostream& operator<<(std::ostream& out, DType dtype) { return out << name_of(dtype); }

namespace check {

inline testing::AssertionResult is_none(const Difference& difference) {
  return difference ? testing::AssertionFailure() << *difference : testing::AssertionSuccess();
}

inline testing::AssertionResult identical(const Array& actual, const Array& expected) {
  return is_none(compare(actual, expected));
}

inline testing::AssertionResult close(const Array& actual, const Array& expected,
                                      const std::function<Real(int64_t)>& allowance) {
  return is_none(compare(actual, expected, allowance));
}

namespace reference {

inline testing::AssertionResult agree(const Array& actual, const Array& expected, Reduce reduce) {
  return is_none(judge(actual, expected, reduce));
}

inline testing::AssertionResult agree(const Array& actual, const Approximation& exact) {
  return is_none(judge(actual, exact));
}

}  // namespace reference
}  // namespace check

namespace test {

using namespace check;

}  // namespace test
}  // namespace strew
