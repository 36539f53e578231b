#include <gtest/gtest.h>

#include "backend/gpu/walks.h"

namespace strew::test {
namespace {

// Checks the quotients that a kernel would compute in a walk of `bits`, where they first go wrong.
void check_quotients(int64_t extent, int bits) {
  Walk walk;
  walk.add({extent, {}});
  std::array<kernels::DeviceAxis, 2> axes{};
  gpu::encode_axes(walk, bits, false, axes.data());
  const kernels::DeviceAxis& axis = axes[0];
  ASSERT_EQ(__uint128_t{axis.multiplier} >> bits, 0U) << extent;

  const int64_t largest = INT64_MAX >> (64 - bits);
  const int64_t last_multiple = largest / extent * extent;
  for (const int64_t n : {extent - 1, extent, last_multiple - 1, last_multiple, largest}) {
    const __uint128_t product = static_cast<__uint128_t>(n) * axis.multiplier;
    EXPECT_EQ(static_cast<int64_t>(product >> bits >> axis.shift), n / extent)
        << n << " / " << extent;
  }
}

TEST(EncodedWalk, MultipliersDivideExactly) {
  for (const int bits : {32, 64}) {
    for (int64_t extent = 2; extent < 2000; ++extent) check_quotients(extent, bits);
    for (int power = 2; power < bits - 1; ++power) {
      for (const int off : {-1, 0, 1}) check_quotients((int64_t{1} << power) + off, bits);
    }
  }
}

}  // namespace
}  // namespace strew::test
