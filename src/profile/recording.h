// What operators and backends tell the profiles. With none recording, each hook is one load.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "strew/stream.h"

namespace strew::profile {

using Clock = std::chrono::steady_clock;

/// A point in a GPU's work.
class Timestamp {
 public:
  virtual ~Timestamp() = default;

  /// By the clock of the device that both belong to, and negative if `other` is the later. Waits
  /// until the device has passed them.
  virtual double seconds_since(const Timestamp& other) const = 0;
};

struct KernelRecord {
  std::string name;
  Device device;
  /// When the host began to run it, or to queue it.
  Clock::time_point issued = Clock::now();
  /// The host times what it runs, and a GPU what lies between two timestamps. Some have neither.
  std::optional<Clock::time_point> finished = std::nullopt;
  std::unique_ptr<const Timestamp> before = nullptr;
  std::unique_ptr<const Timestamp> after = nullptr;
};

/// The calling thread writes it, and others read it only once it `is_complete`.
struct CallRecord {
  CallRecord(const char* name, const Stream& on)
      : op(name), device(on.device()), stream(on.handle()) {}

  const char* op;
  Device device;
  const void* stream;
  /// No other thread ever has it, which is not so of the system's identifiers.
  int64_t thread = 0;
  Clock::time_point began = Clock::now();
  Clock::time_point returned;
  std::vector<std::string> plans;
  int64_t bytes = 0;
  std::vector<KernelRecord> kernels;
  int cache_misses = 0;
  std::atomic<bool> is_complete = false;
};

/// Collects the record of each call that begins between its construction and `stop`. A forked child
/// starts with all stopped, since nobody would read what it gathers.
class Listener {
 public:
  Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { stop(); }

  static bool any() { return listening.load(std::memory_order_relaxed) != 0; }

  void stop() noexcept;
  std::vector<std::shared_ptr<const CallRecord>> complete_calls() const;

 private:
  friend class Recording;
  struct All;

  static inline std::atomic<size_t> listening = 0;
  std::vector<std::shared_ptr<const CallRecord>> calls_;
};

/// Spans one call. Within another on the same thread it is part of that one.
class Recording {
 public:
  Recording(const char* op, const Stream& stream) {
    if (Listener::any()) begin(op, stream);
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    if (call_ != nullptr) end();
  }

  /// Null unless this thread is in a call that is being recorded.
  static CallRecord* current() { return Listener::any() ? current_call : nullptr; }

 private:
  friend class HostKernel;

  void begin(const char* op, const Stream& stream);
  void end() noexcept;

  static inline thread_local CallRecord* current_call = nullptr;
  std::shared_ptr<CallRecord> call_;
  int exceptions_ = 0;
};

/// Spans a kernel that the host runs or waits for. Meanwhile the thread is in no call: a kernel
/// that it uses is part of this one, and a pool may hand it a task that makes calls of its own.
class HostKernel {
 public:
  explicit HostKernel(const char* name, Device device = {}) : call_(Recording::current()) {
    if (call_ != nullptr) begin(name, device);
  }
  HostKernel(const HostKernel&) = delete;
  HostKernel& operator=(const HostKernel&) = delete;
  ~HostKernel() {
    if (call_ != nullptr) end();
  }

 private:
  void begin(const char* name, Device device);
  void end() noexcept;

  CallRecord* call_;
};

inline void note_cache_miss() {
  if (CallRecord* call = Recording::current()) ++call->cache_misses;
}

}  // namespace strew::profile
