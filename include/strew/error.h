#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "strew/detail/export.h"

namespace strew {

/// The base of every error that strew throws. Errors about arguments are thrown before anything
/// is written.
class STREW_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A rank, extent, stride or dimension that the operator cannot take.
class STREW_API ShapeError : public Error {
 public:
  using Error::Error;
};

/// A dtype that the operator cannot take.
class STREW_API DTypeError : public Error {
 public:
  using Error::Error;
};

/// A number out of range, or a null or misaligned pointer.
class STREW_API ValueError : public Error {
 public:
  using Error::Error;
};

/// An output that shares memory with an input, or with itself, so that the result would depend on
/// the order of the writes.
class STREW_API OverlapError : public Error {
 public:
  using Error::Error;
};

/// A valid request that this device cannot meet.
class STREW_API UnsupportedError : public Error {
 public:
  using Error::Error;
};

/// Memory on the wrong device, a device that is absent, or a failure in its driver or compiler.
class STREW_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// An allocation failed. The process and the device are unharmed, and so is every value that the
/// operator would have read, so the call can be repeated.
class STREW_API MemoryError : public Error {
 public:
  using Error::Error;
};

/// An index outside [0, bound). The CPU throws it from the call that met it. A GPU throws it to the
/// thread that made the call, from that thread's next call, synchronisation or copy to the host.
/// Until then other living threads get it too, once each, if they synchronise or copy to the host.
class STREW_API IndexError : public Error {
 public:
  IndexError(std::string op, int dim, int64_t index, int64_t position, int64_t bound);

  /// The operator that met the index, such as "gather".
  const std::string& op() const { return op_; }
  /// The dimension that was indexed. It is -1 for a list of lengths: the index is then a negative
  /// one, or their sum, which should have been the bound.
  int dim() const { return dim_; }
  int64_t index() const { return index_; }
  /// Where the index stands in its tensor, counting in row-major order.
  int64_t position() const { return position_; }
  int64_t bound() const { return bound_; }

 private:
  std::string op_;
  int dim_;
  int64_t index_;
  int64_t position_;
  int64_t bound_;
};

}  // namespace strew
