#pragma once

#include <mutex>
#include <optional>

#include "cuda/kernels/arguments.h"
#include "cuda/runtime/driver.h"

namespace strew::cuda {

/// The host's side of a device's `BadIndex`. Its address never changes, so graphs can replay it.
class BadIndexRecord {
 public:
  /// Needs the device's context to be current.
  explicit BadIndexRecord(const Driver& driver);

  kernels::BadIndex* address() const { return record_; }
  /// One load, and no call to the driver.
  bool is_set() const;

  /// Empties the record, returning what it held.
  std::optional<IndexError> take();
  /// Throws that instead.
  void raise();

 private:
  kernels::BadIndex* record_ = nullptr;
  std::mutex mutex_;
};

}  // namespace strew::cuda
