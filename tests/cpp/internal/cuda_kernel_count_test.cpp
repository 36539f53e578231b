#include <gmock/gmock.h>

#include "internal/recorder.h"
#include "support/random.h"

namespace strew::test {
namespace {

using enum DType;

TEST(CudaStrategy, AThousandShapesNeedFewKernels) {
  Random random;
  std::array<Recorder, 6> gpus;
  for (int trial = 0; trial < 1000; ++trial) {
    Shape shape(random.between(1, 4));
    for (int64_t& extent : shape)
      extent = random.between(1, 2 << random.between(0, 28 / std::ssize(shape)));
    const auto dim = static_cast<int>(random.between(0, std::ssize(shape) - 1));
    const View x = imagined(BFloat16, shape);
    const View index = imagined(Int64, {shape[0]});
    const Shape order = random.permutation(shape.size());
    Shape turned;
    Shape strides;
    for (const int64_t d : order) {
      turned.push_back(shape[d]);
      strides.push_back(x.strides()[d]);
    }

    gpus[0].copy(imagined(BFloat16, turned), imagined(BFloat16, turned, strides));
    turned[dim] = random.between(1, turned[dim]);
    gpus[1].fill(imagined(BFloat16, turned, strides), Value::of(3));
    gpus[2].gather(x, x, dim,
                   random.coin() ? imagined(Int64, shape) : imagined(Int64, {shape[dim]}));
    gpus[3].scatter(x, index, x, {Reduce::Sum});
    gpus[4].softmax(x, x, dim);
    gpus[5].count(shape[0], imagined(Int64, {x.count()}));
  }
  for (const Recorder& gpu : gpus) EXPECT_LE(gpu.kernels.size(), 36) << gpu.kernels[0].name;
}

}  // namespace
}  // namespace strew::test
