// Whether a device computes correctly: a sample of every operator and strategy, against the
// reference.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "strew/device.h"

namespace strew::check {

/// What each sample for that kind of device does, in words. The first word is its family.
std::vector<std::string> sample_names(DeviceKind kind);

struct Outcome {
  /// The wrong result, or the error.
  std::optional<std::string> failure;
  /// It needs float64, which the device lacks.
  bool is_skipped = false;
  /// Those that it ran, with their template arguments.
  std::set<std::string> kernels;
};

/// Its inputs follow from `number` and `seed` alone.
Outcome run_sample(size_t number, Device device, uint64_t seed);

}  // namespace strew::check
