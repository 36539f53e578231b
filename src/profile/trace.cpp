// A trace has a track for each thread, with its calls and what the CPU ran within them, and one for
// each stream of a GPU. All its text is strew's own, and none needs escaping.
#include <unistd.h>

#include <map>

#include "core/fail.h"
#include "strew/profile.h"

namespace strew {
namespace {

class Trace {
 public:
  void add(const Profile::Call& call, size_t number) {
    const int thread = track(fmt::format("thread {}", call.thread));
    std::string details =
        fmt::format(R"("call":{},"device":"{}","plan":"{}","bytes":{},"cache misses":{})", number,
                    call.device, call.plan, call.bytes, call.cache_misses);
    if (call.device_seconds) {
      details += fmt::format(R"(,"device us":{:.3f})", *call.device_seconds * 1e6);
    }
    if (const auto speed = call.gigabytes_per_second()) {
      details += fmt::format(R"(,"GB/s":{:.3f})", *speed);
    }
    span("call", call.op, thread, call.start, call.host_seconds, details);

    for (const Profile::Kernel& kernel : call.kernels) {
      if (!kernel.seconds) continue;
      const int where = kernel.device == Device::cpu()
                            ? thread
                            : track(fmt::format("{} stream {}", kernel.device, call.stream));
      span("kernel", kernel.name, where, kernel.start, *kernel.seconds,
           fmt::format(R"("call":{},"operator":"{}")", number, call.op));
    }
  }

  std::string json() const {
    return fmt::format("{{\"traceEvents\":[\n{}\n]}}\n", fmt::join(events_, ",\n"));
  }

 private:
  int track(const std::string& name) {
    const auto [place, is_new] = tracks_.try_emplace(name, tracks_.size() + 1);
    if (is_new) {
      events_.push_back(fmt::format(
          R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"{}"}}}})", process_,
          place->second, name));
    }
    return place->second;
  }

  void span(const char* category, const std::string& name, int where, double start, double seconds,
            const std::string& details) {
    events_.push_back(fmt::format(
        R"({{"ph":"X","cat":"{}","name":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},)"
        R"("args":{{{}}}}})",
        category, name, process_, where, start * 1e6, seconds * 1e6, details));
  }

  pid_t process_ = getpid();
  std::map<std::string, int> tracks_;
  std::vector<std::string> events_;
};

}  // namespace

std::string Profile::chrome_trace() const {
  Trace trace;
  size_t number = 0;
  for (const Call& call : calls()) trace.add(call, number++);
  return trace.json();
}

}  // namespace strew
