#pragma once

#include <functional>
#include <optional>

#include "inputs.h"

namespace strew::bench {

/// How far two devices' results must agree.
enum class Match : uint8_t { Exact, ExactAmongGpus, Close };

/// A job with its inputs and outputs in place on one device.
struct Case {
  /// Queues the job once, on the device's default stream.
  std::function<void()> run;
  /// What the job has written, as a dense tensor.
  std::function<Tensor()> result;
  Match match = Match::Exact;
};

struct ScatterKind {
  Reduce reduce = Reduce::Sum;
  Law law = Law::Uniform;
  bool ordered = false;
};

/// Makes the cases of python/strew/_bench/maker.py on one device, with their first extent
/// divided by `shrink`. Outputs start as random values, so that an element left out shows.
class Maker {
 public:
  Maker(Inputs& inputs, Device device, int64_t shrink)
      : inputs_(inputs), stream_(device), shrink_(shrink) {}

  Case permute(const Shape& shape, Ints order, DType dtype, std::optional<DType> to = {}) const;
  Case adjoint(const Shape& shape, DType dtype) const;
  Case repeat(const Shape& shape, int64_t times, DType dtype) const;
  Case crop(const Shape& shape, DType dtype) const;
  Case paste(const Shape& shape, DType dtype) const;
  Case fill(const Shape& shape, int64_t width, DType dtype) const;
  Case gather_rows(const Shape& shape, int64_t rows, DType dtype) const;
  Case gather_last(const Shape& shape, DType dtype) const;
  Case scatter_last(const Shape& shape, DType dtype) const;
  /// Reduces rows, or scalars, into `bins` that it zeroes first.
  Case scatter(const Shape& shape, int64_t bins, DType dtype, const ScatterKind& kind = {}) const;
  /// Adds a few rows to a large table, in place.
  Case update(int64_t rows, const Shape& shape, DType dtype, bool ordered = false) const;
  Case softmax(const Shape& shape, int dim, DType dtype) const;
  Case softmax_backward(const Shape& shape, int dim, DType dtype) const;
  /// Takes `bins` as its least length, and so waits to learn whether they were enough.
  Case bincount(int64_t count, int64_t bins, DType dtype, Law law = Law::Uniform,
                std::optional<DType> weights = {}) const;
  /// Never waits.
  Case fixed_bincount(int64_t count, int64_t bins, DType dtype) const;

 private:
  Shape shrunk(Shape shape) const;
  int64_t fewer(int64_t rows) const;
  Tensor values(Ints shape, DType dtype) const;
  Tensor ids(int64_t count, int64_t bins, Law law = Law::Uniform, DType dtype = DType::Int64) const;
  Case copy_of(const Tensor& view, DType dtype) const;

  Inputs& inputs_;
  Stream stream_;
  int64_t shrink_;
};

}  // namespace strew::bench
