#pragma once

#include <memory>
#include <optional>

#include "strew/stream.h"
#include "strew/view.h"

namespace strew {

/// A view that shares ownership of its storage. Copying a tensor copies no elements, and neither
/// does any method but `contiguous` and `to`. Negative dimensions count from the end.
class STREW_API Tensor : public View {
 public:
  /// Row-major, dense and uninitialised. Freeing the last tensor of a CUDA storage waits for the
  /// device.
  static Tensor allocate(Ints shape, DType dtype, Device device = {});

  /// Elements from the start of the storage to `data()`.
  int64_t offset() const { return offset_; }

  /// Any layout that stays inside the storage. `offset` counts from the start of the storage, and
  /// defaults to this tensor's.
  Tensor as_strided(Ints shape, Ints strides, std::optional<int64_t> offset = {}) const;
  /// Dimension i of the result is dimension `dims[i]` of this tensor.
  Tensor permute(Ints dims) const;
  /// Python's `start:stop:step` along `dim`: bounds wrap and clamp, and `step` may be negative.
  Tensor slice(int dim, std::optional<int64_t> start, std::optional<int64_t> stop,
               int64_t step = 1) const;
  /// Fixes `dim` at `index`, which may be negative, and drops it.
  Tensor select(int dim, int64_t index) const;
  /// Repeats dimensions of size 1 and adds leading ones, by zero strides. -1 keeps a size.
  Tensor expand(Ints shape) const;
  /// Drops `dim` if its size is 1; by default, every such dimension.
  Tensor squeeze(std::optional<int> dim = {}) const;
  /// Inserts a dimension of size 1, which becomes `dim`.
  Tensor unsqueeze(int dim) const;
  /// The same elements in row-major order. One extent may be -1. Throws `ShapeError` if no strides
  /// can express the result: call `contiguous` first.
  Tensor reshape(Ints shape) const;
  /// The complex conjugate.
  Tensor conj() const;

  /// Row-major and dense, with the conjugation applied: this tensor if it is so already, otherwise
  /// a copy. These three run on `stream`, or on the default stream of the GPU involved.
  Tensor contiguous(const std::optional<Stream>& stream = {}) const;
  /// This tensor if it has that dtype or device already, otherwise a contiguous copy.
  Tensor to(DType dtype, const std::optional<Stream>& stream = {}) const;
  Tensor to(Device device, const std::optional<Stream>& stream = {}) const;

 private:
  Tensor(const View& view, std::shared_ptr<void> storage, int64_t capacity, int64_t offset);

  Tensor with(const Layout& layout, int64_t offset) const;

  std::shared_ptr<void> storage_;
  int64_t capacity_;
  int64_t offset_;
};

}  // namespace strew
