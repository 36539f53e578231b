#include "measure.h"

#include <algorithm>
#include <chrono>

#include "compare.h"

namespace strew::bench {
namespace {

constexpr int kBatches = 5;
// What lasts this many batches is timed once, since noise no longer shows in it.
constexpr int kSlowBatches = 10;
// The wait at the end of a batch then adds next to nothing to a small call.
constexpr int64_t kSmallCalls = 1000;

// One device's part in a measurement. After an error it does nothing more.
class Runner {
 public:
  explicit Runner(Device device) : stream_(device) {}

  // The first call also compiles the kernels.
  void warm_up(const Workload& workload, const Maker& maker) {
    attempt([&] {
      case_ = workload.make(maker);
      case_.run();
      sample_ = sample_of(case_.result());
    });
  }

  void compare_with(const Runner& first) {
    if (!sample_ || !first.sample_) return;
    const bool exact = case_.match == Match::Exact ||
                       (case_.match == Match::ExactAmongGpus && on_gpu() && first.on_gpu());
    if (const int64_t wrong = count_differences(*first.sample_, *sample_, exact); wrong > 0) {
      failure_ = "WRONG RESULT in " + std::to_string(wrong) + " of " +
                 std::to_string(sample_->count()) + " elements";
    }
  }

  // The first batch only sizes the others, unless it is slow.
  void take_turn(int64_t least_calls, double batch_seconds) {
    if (seconds_.size() == 1 && seconds_[0] * least_calls >= kSlowBatches * batch_seconds) return;
    const int64_t calls = seconds_.empty() ? 1 : 1 + batch_seconds / std::ranges::min(seconds_);
    attempt([&] { seconds_.push_back(seconds_a_call(std::max(calls, least_calls))); });
  }

  Outcome outcome() const {
    if (threw_) return {std::nullopt, failure_};
    std::vector<double> batches(seconds_.begin() + (seconds_.size() > 1 ? 1 : 0), seconds_.end());
    std::ranges::sort(batches);
    return {batches[batches.size() / 2] * 1e6, failure_};
  }

 private:
  bool on_gpu() const { return stream_.device() != Device::cpu(); }

  template <typename Step>
  void attempt(const Step& step) {
    try {
      if (!threw_) step();
    } catch (const std::exception& error) {
      threw_ = true;
      failure_ = error.what();
    }
  }

  double seconds_a_call(int64_t calls) const {
    using Clock = std::chrono::steady_clock;
    stream_.synchronize();
    const Clock::time_point start = Clock::now();
    for (int64_t call = 0; call < calls; ++call) case_.run();
    stream_.synchronize();
    return std::chrono::duration<double>(Clock::now() - start).count() / calls;
  }

  Stream stream_;
  Case case_;
  std::optional<Tensor> sample_;
  std::vector<double> seconds_;
  std::string failure_;
  bool threw_ = false;
};

}  // namespace

Result measure(const Workload& workload, const Setting& setting, Inputs& inputs) {
  std::vector<Runner> runners;
  for (const Device device : setting.devices) {
    runners.emplace_back(device).warm_up(workload, Maker(inputs, device, setting.shrink));
    runners.back().compare_with(runners.front());
  }
  const int64_t least_calls = workload.family() == "call" ? kSmallCalls : 1;
  for (int batch = 0; batch <= kBatches; ++batch) {
    for (Runner& runner : runners) runner.take_turn(least_calls, setting.batch_seconds);
  }
  Result result{workload, {}};
  for (const Runner& runner : runners) result.outcomes.push_back(runner.outcome());
  return result;
}

}  // namespace strew::bench
