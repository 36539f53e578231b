#pragma once

#include <algorithm>
#include <chrono>

namespace strew::cpu {

/// On a busy machine a thread that is woken may wait a time slice for a core, and its caller waits
/// with it. If such stalls follow each other closely, jobs that are shorter than one stay on the
/// calling thread for a while, so that stalls take only a small share of the time.
class Stalls {
 public:
  using Clock = std::chrono::steady_clock;

  constexpr Stalls() noexcept : last_(), calm_() {}

  /// `lost` is how much longer some tasks took together than they would have one after another.
  void record(Clock::time_point now, Clock::duration lost) {
    if (lost < kShortest) return;
    last_ = std::min(lost, kLongest);
    // An idle machine stalls too, but seldom.
    const bool recurs = now < calm_ + kPatience * last_;
    calm_ = recurs ? now + kPatience * last_ : now;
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

  Clock::duration last_;
  Clock::time_point calm_;
};

}  // namespace strew::cpu
