#pragma once

#include <span>
#include <string_view>

#include "maker.h"

namespace strew::bench {

struct Workload {
  std::string_view name;
  Case (*make)(const Maker& maker);

  std::string_view family() const { return name.substr(0, name.find('/')); }
};

/// Those of python/strew/_bench/workloads.py, then two more families. "awkward" has odd extents,
/// rare dtypes and skew. "call" has jobs so small that their time is the cost of a call.
std::span<const Workload> workloads();

}  // namespace strew::bench
