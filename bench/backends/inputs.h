#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "strew/strew.h"

namespace strew::bench {

using Shape = std::vector<int64_t>;

/// How ids are drawn. Under `Zipf` the k-th commonest has odds of 1/k, and under `Hot` one has 90%.
/// Under `Shuffled` each run of `bins` ids is a permutation.
enum class Law : uint8_t { Uniform, Sorted, Zipf, Hot, Shuffled };

/// Random inputs, the same on every device. They are drawn on the host, and kept for reuse.
class Inputs {
 public:
  Inputs();

  /// Normal values, or for uint8 any byte. They repeat with a long period that no extent shares.
  Tensor values(Ints shape, DType dtype, Device device);
  /// Positive values, of which any `length` sum to about 1.
  Tensor probabilities(Ints shape, int64_t length, DType dtype, Device device) const;
  /// A list of ids below `bins`.
  Tensor ids(int64_t count, int64_t bins, Law law, DType dtype, Device device);

 private:
  Tensor draw_pool(DType dtype) const;

  std::vector<float> normals_;
  std::map<DType, Tensor> pools_;
  std::map<std::tuple<int64_t, int64_t, Law>, Tensor> lists_;
};

}  // namespace strew::bench
