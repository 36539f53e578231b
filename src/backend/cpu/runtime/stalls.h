#pragma once

#include <algorithm>
#include <chrono>

namespace strew::cpu {

/// On a busy machine a thread that is woken may wait a time slice for a core, and its caller waits
/// with it. Such stalls are paid for by the time that threads have saved, and by a small share of
/// all time. Once they have cost more, jobs that are shorter than one stay on the calling thread.
class Stalls {
 public:
  using Clock = std::chrono::steady_clock;

  constexpr Stalls() noexcept : credit_(kLongest), last_(), updated_(), calm_() {}

  /// `lost` is how much longer some tasks took together than they would have one after another.
  void record(Clock::time_point now, Clock::duration lost) {
    credit_ = std::min(credit_ + (now - updated_) / kPatience, kLongest);
    updated_ = now;
    if (lost < Clock::duration::zero()) credit_ -= lost;
    if (credit_ >= last_) calm_ = now;
    if (lost < kShortest) return;
    last_ = std::min(lost, kLongest);
    credit_ = std::max(credit_ - last_, -kLongest);
    // It waits until it can afford another, since threads that have slept are slow to wake.
    if (credit_ < Clock::duration::zero()) calm_ = now + kPatience * (last_ - credit_);
  }

  /// Whether a job that takes one thread so long should wake no other.
  bool outlasts(Clock::time_point now, std::chrono::duration<double> job) const {
    return now < calm_ && job < last_;
  }

 private:
  /// Waking a thread on an idle core takes well under this.
  static constexpr Clock::duration kShortest = std::chrono::microseconds(500);
  /// A few time slices. A longer wait means that the whole process was stopped.
  static constexpr Clock::duration kLongest = std::chrono::milliseconds(30);
  static constexpr int kPatience = 32;

  Clock::duration credit_;
  Clock::duration last_;
  Clock::time_point updated_;
  Clock::time_point calm_;
};

}  // namespace strew::cpu
