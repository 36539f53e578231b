#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <span>

#include "backend/gpu/kernels/bad_index.h"
#include "backend/gpu/runtime/caller.h"
#include "backend/runtime.h"
#include "strew/error.h"

namespace strew {

using kernels::BadIndex;

/// The host's side of a `BadIndex` for each thread. None ever moves, so graphs can replay them.
///
/// As the host comes upon an error, it falls due to each living thread, once. When the thread that
/// made the call has had it, it is due to no other.
class BadIndexRecords {
 public:
  static constexpr size_t kBytes = kSlots * sizeof(BadIndex);

  /// `memory` has `kBytes`, and the host sees what the device writes there.
  explicit BadIndexRecords(void* memory) : records_(new(memory) BadIndex[kSlots]{}) {}

  /// The slot in which the caller's kernels are to report.
  int open(detail::Caller caller);
  /// Up to the last that was ever opened.
  std::span<BadIndex> opened() const { return {records_, static_cast<size_t>(opened_)}; }

  /// Whether `raise` would throw. While there is no error, it takes no lock and calls no driver.
  bool is_due(detail::Caller caller, Whose whose);
  void raise(detail::Caller caller, Whose whose);
  /// Prints each error that no thread has had, for when the process ends.
  void print_unraised();

 private:
  /// The thread that an error is due to, and the one that made the call, or 0 if that has ended.
  struct Address {
    uint64_t to;
    uint64_t from;

    auto operator<=>(const Address&) const = default;
  };
  using Errors = std::map<Address, IndexError>;

  /// False if no error can be due.
  bool may_be_due(uint64_t thread, Whose whose) const;
  /// These three need the lock. The first returns the end of `due_` if there is nothing.
  Errors::iterator find(uint64_t thread, Whose whose);
  /// Moves what a kernel has reported into `due_`, so that the record can take the next.
  void collect(int slot);
  void forget_ended_threads();

  BadIndex* records_;
  /// The last thread to open each.
  std::array<std::atomic<uint64_t>, kSlots> owners_{};
  std::atomic<int> opened_ = 0;
  std::atomic<bool> has_due_ = false;
  std::mutex mutex_;
  Errors due_;
  /// Those that no thread has had, by `Address::from`.
  std::map<uint64_t, IndexError> unraised_;
};

}  // namespace strew
