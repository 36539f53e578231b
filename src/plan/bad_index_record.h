#pragma once

#include <mutex>
#include <optional>

#include "plan/bad_index.h"
#include "strew/error.h"

namespace strew {

/// The host's side of a device's `BadIndex`. Its address never changes, so graphs can replay it.
class BadIndexRecord {
 public:
  /// `memory` has room for a `BadIndex`, and the host sees what the device writes there.
  explicit BadIndexRecord(void* memory) : record_(new(memory) BadIndex{}) {}

  BadIndex* address() const { return record_; }
  /// One load, and no call to the driver.
  bool is_set() const;

  /// Empties the record and throws what it held, if anything.
  void raise();
  /// Prints that instead, for when the process ends.
  void print_unraised();

 private:
  std::optional<IndexError> take();

  BadIndex* record_;
  std::mutex mutex_;
};

/// Whether `STREW_SYNC=1` asks every call that reads indices to wait for its own errors.
bool raises_in_the_call();

}  // namespace strew
