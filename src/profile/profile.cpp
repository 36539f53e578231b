// Turning records into calls, which means asking the GPUs for their times.
#include "strew/profile.h"

#include <map>

#include "core/fail.h"
#include "profile/recording.h"

namespace strew {
namespace {

using profile::CallRecord;
using profile::Clock;
using profile::KernelRecord;

using DeviceKey = std::pair<DeviceKind, int>;

DeviceKey key_of(Device device) { return {device.kind, device.index}; }

double seconds_between(Clock::time_point from, Clock::time_point to) {
  return std::chrono::duration<double>(to - from).count();
}

template <typename Key>
int number_of(const Key& key, std::map<Key, int>& seen) {
  return seen.try_emplace(key, seen.size()).first->second;
}

// Lays one GPU's kernels on the host's time axis, as early as it can with none starting before it
// was issued. Each is measured from the last, since CUDA's differences have only 24 bits.
class GpuTrack {
 public:
  /// `kernel` holds the time at which it was issued, and must outlive the track.
  void add(const KernelRecord& record, Profile::Kernel& kernel) {
    if (last_ != nullptr) clock_ += record.before->seconds_since(*last_);
    last_ = record.before.get();
    offset_ = kernels_.empty() ? kernel.start : std::max(offset_, kernel.start - clock_);
    kernel.start = clock_;
    kernel.seconds = record.after->seconds_since(*record.before);
    kernels_.push_back(&kernel);
  }

  void align() const {
    for (Profile::Kernel* kernel : kernels_) kernel->start += offset_;
  }

 private:
  const profile::Timestamp* last_ = nullptr;
  double clock_ = 0;
  double offset_ = 0;
  std::vector<Profile::Kernel*> kernels_;
};

std::optional<double> total_of(const std::vector<Profile::Kernel>& kernels) {
  double total = 0;
  for (const Profile::Kernel& kernel : kernels) {
    if (!kernel.seconds) return std::nullopt;
    total += *kernel.seconds;
  }
  return total;
}

}  // namespace

class Profile::Log {
 public:
  Clock::time_point began = Clock::now();
  profile::Listener listener;
};

Profile::Profile() : log_(std::make_unique<Log>()) {}

Profile::~Profile() = default;

void Profile::stop() noexcept { log_->listener.stop(); }

std::vector<Profile::Call> Profile::calls() const {
  const auto records = log_->listener.complete_calls();
  std::map<int64_t, int> threads;
  std::map<DeviceKey, std::map<const void*, int>> streams;
  std::map<DeviceKey, GpuTrack> tracks;
  std::vector<Call> calls(records.size());
  for (size_t i = 0; i < calls.size(); ++i) {
    const CallRecord& record = *records[i];
    calls[i] = {.op = record.op,
                .device = record.device,
                .plan = fmt::to_string(fmt::join(record.plans, "; ")),
                .bytes = record.bytes,
                .kernels = std::vector<Kernel>(record.kernels.size()),
                .cache_misses = record.cache_misses,
                .thread = number_of(record.thread, threads),
                .stream = number_of(record.stream, streams[key_of(record.device)]),
                .start = seconds_between(log_->began, record.began),
                .host_seconds = seconds_between(record.began, record.returned),
                .device_seconds = {}};
    for (size_t k = 0; k < record.kernels.size(); ++k) {
      const KernelRecord& run = record.kernels[k];
      Kernel& kernel = calls[i].kernels[k];
      kernel = {run.name, run.device, seconds_between(log_->began, run.issued), {}};
      if (run.finished) kernel.seconds = seconds_between(run.issued, *run.finished);
      if (run.after != nullptr) tracks[key_of(run.device)].add(run, kernel);
    }
    calls[i].device_seconds = total_of(calls[i].kernels);
  }
  for (const auto& [device, track] : tracks) track.align();
  return calls;
}

}  // namespace strew
