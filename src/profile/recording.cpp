#include "profile/recording.h"

#include <pthread.h>

#include <algorithm>
#include <exception>
#include <mutex>

namespace strew::profile {

struct Listener::All {
  static All& get() {
    static auto* const all = new All;  // Outlives any static that calls strew.
    return *all;
  }

  All() {
    pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                   [] {
                     get().listeners.clear();
                     listening = 0;
                     get().mutex.unlock();
                   });
  }

  /// Guards each listener's calls too.
  std::mutex mutex;
  std::vector<Listener*> listeners;
  int64_t threads = 0;
};

Listener::Listener() {
  All& all = All::get();
  const std::lock_guard lock(all.mutex);
  all.listeners.push_back(this);
  listening = all.listeners.size();
}

void Listener::stop() noexcept {
  All& all = All::get();
  const std::lock_guard lock(all.mutex);
  // First, because a call that sees no listener records no more, and would complete with gaps.
  std::erase_if(calls_, [](const auto& call) { return !call->is_complete; });
  std::erase(all.listeners, this);
  listening = all.listeners.size();
}

std::vector<std::shared_ptr<const CallRecord>> Listener::complete_calls() const {
  const std::lock_guard lock(All::get().mutex);
  auto calls = calls_;
  std::erase_if(calls, [](const auto& call) { return !call->is_complete; });
  return calls;
}

// Listeners get the record now, so that ending the call cannot fail.
void Recording::begin(const char* op, const Stream& stream) {
  if (current_call != nullptr) return;
  Listener::All& all = Listener::All::get();
  const std::lock_guard lock(all.mutex);
  thread_local const int64_t thread = all.threads++;
  call_ = std::make_shared<CallRecord>(op, stream);
  call_->thread = thread;
  for (Listener* listener : all.listeners) listener->calls_.push_back(call_);
  exceptions_ = std::uncaught_exceptions();
  current_call = call_.get();
}

void Recording::end() noexcept {
  current_call = nullptr;
  call_->returned = Clock::now();
  const bool was_refused = std::uncaught_exceptions() > exceptions_ && call_->kernels.empty();
  call_->is_complete = !was_refused;
}

void HostKernel::begin(const char* name, Device device) {
  call_->kernels.push_back({name, device});
  call_->kernels.back().issued = Clock::now();
  Recording::current_call = nullptr;
}

void HostKernel::end() noexcept {
  call_->kernels.back().finished = Clock::now();
  Recording::current_call = call_;
}

}  // namespace strew::profile
