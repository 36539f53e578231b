#pragma once

#include <string>

#include "workloads.h"

namespace strew::bench {

struct Setting {
  std::vector<Device> devices;
  int64_t shrink = 1;
  double batch_seconds = 0.01;
};

/// How one device did.
struct Outcome {
  /// Nothing if it threw.
  std::optional<double> us;
  /// What it threw, or how its result differs from the first device's. Empty if all went well.
  std::string failure;
};

struct Result {
  Workload workload;
  /// One for each device.
  std::vector<Outcome> outcomes;
};

/// Checks and times a workload as python/strew/_bench/timing.py does. An error on one device does
/// not stop the others.
Result measure(const Workload& workload, const Setting& setting, Inputs& inputs);

}  // namespace strew::bench
