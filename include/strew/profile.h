#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "strew/device.h"

namespace strew {

/// Records the calls that every thread makes on every device, from its construction until `stop`.
/// Several may record at once. While none does, a call only tests a flag.
///
/// Times are in seconds, and starts count from the construction. The names of kernels and the words
/// of plans, tables and traces are for people to read, and may change in any release.
class STREW_API Profile {
 public:
  struct Kernel {
    std::string name;
    /// The call's, or the CPU for the host's part in a transfer.
    Device device;
    /// A GPU has a clock of its own, so its kernels may all be shown a little early.
    double start = 0;
    /// Nothing if it was captured into a CUDA graph, or if its device has no clock.
    std::optional<double> seconds;
  };

  struct Call {
    /// As error messages name it. What an operator does by way of another is part of its own call.
    std::string op;
    Device device;
    /// The work as the backend saw it, with dimensions merged. Empty if there was none.
    std::string plan;
    /// What the plan has to read and write, each element once, and without scratch.
    int64_t bytes = 0;
    std::vector<Kernel> kernels;
    /// How many kernels had first to be compiled, or loaded from disk.
    int cache_misses = 0;
    /// Threads are numbered from 0, in the order of their first calls in this profile.
    int thread = 0;
    /// So are each device's streams.
    int stream = 0;
    double start = 0;
    /// Until the call returned, by when a GPU has seldom finished.
    double host_seconds = 0;
    /// The sum over its kernels. Nothing if any has no time.
    std::optional<double> device_seconds;

    /// `bytes` over `device_seconds`, unless that is zero or unknown.
    std::optional<double> gigabytes_per_second() const {
      if (!device_seconds || *device_seconds <= 0) return std::nullopt;
      return static_cast<double>(bytes) / *device_seconds * 1e-9;
    }
  };

  Profile();
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile();

  /// Leaves out calls that have not returned yet. Does not wait, and may be repeated.
  void stop() noexcept;

  /// The calls so far, in the order in which they began, but for those that threw before running
  /// anything. Waits for their kernels, as the next two do, and raises no bad index.
  std::vector<Call> calls() const;
  /// A row for each set of like calls, the slowest first.
  std::string table() const;
  /// JSON in the Trace Event Format, which Perfetto and chrome://tracing open.
  std::string chrome_trace() const;

 private:
  class Log;
  std::unique_ptr<Log> log_;
};

}  // namespace strew
