#pragma once

#include <stdexcept>

#include "measure.h"

namespace strew::bench {

inline constexpr const char* kUsage = R"(usage: strew_bench [OPTION]... [WORD]...
Times and checks the workloads whose name contains a WORD, by default all, on several devices.
  --device NAME  may be repeated, and the first is the yardstick; by default, every GPU
  --shrink N     divides each job by N
  --batch-us N   how long a batch of calls lasts; by default 10000
  --json FILE    also writes the results there
  --list         only prints the workloads' names
)";

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Options {
  Setting setting;
  std::vector<Workload> workloads;
  std::optional<std::string> json_path;
  bool list = false;
};

/// Throws `UsageError`.
Options parse_options(std::span<char* const> arguments);

}  // namespace strew::bench
