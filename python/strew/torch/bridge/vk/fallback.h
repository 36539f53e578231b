// Whether an operator may fall back to the CPU, and the record of those that have.
#pragma once

#include <map>
#include <mutex>

#include "../table.h"
#include "round_trip.h"

namespace strew::bridge::vk {

/// In the order of `_POLICIES` in vulkan/_fallback.py.
enum class Policy : uint8_t { Warn, Allow, Error };

inline std::atomic<Policy> policy = Policy::Warn;
/// Whether this thread is printing a tensor, which is no part of the program's work.
inline thread_local bool is_printing = false;

class Fallbacks {
 public:
  static Fallbacks& get() {
    static auto& record = *new Fallbacks;  // PyTorch may compute while the process exits.
    return record;
  }

  /// Applies the policy to one call, and counts it if it may go on.
  void admit(std::string_view qualified, const std::string& cause) {
    const std::string name(qualified.substr(qualified.starts_with("aten::") ? 6 : 0));
    const Policy now = policy;
    TORCH_CHECK_NOT_IMPLEMENTED(now != Policy::Error, "strew: ", name, " does not run on vk", cause,
                                ", and the fallback to the CPU is set to 'error'");
    std::unique_lock lock(mutex_);
    Entry& entry = entries_[name];
    ++entry.count;
    if (now == Policy::Allow || std::exchange(entry.has_warned, true)) return;
    lock.unlock();
    TORCH_WARN("strew: ", name, " does not run on vk", cause,
               ". Each call copies its tensors to the CPU and back, which is slow.");
  }

  void visit(TallyVisitor visitor) {
    std::unique_lock lock(mutex_);
    const auto entries = entries_;
    lock.unlock();  // The visitor takes Python's lock.
    for (const auto& [name, entry] : entries) visitor(name.c_str(), "fallback", entry.count);
  }

 private:
  struct Entry {
    int64_t count = 0;
    bool has_warned = false;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

/// `cause` completes "... does not run on vk".
inline void fall_back_for(const std::string& cause, const c10::OperatorHandle& handle,
                          torch::jit::Stack* stack) {
  RoundTrip trip(handle, *stack);
  if (!is_printing) Fallbacks::get().admit(handle.schema().name(), cause);
  trip.run();
}

inline void fall_back(const c10::OperatorHandle& handle, torch::jit::Stack* stack) {
  fall_back_for("", handle, stack);
}

}  // namespace strew::bridge::vk
