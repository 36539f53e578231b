// What the scatters that go entry by entry share: the order of their lanes, and their bands.
#pragma once

#include "backend/cpu/index/scatter.h"
#include "backend/cpu/index/scatterer.h"
#include "backend/cpu/runtime/bands.h"

namespace strew::cpu {

/// Interleaved lanes are taken at least a cache line at a time.
inline constexpr int64_t kFewestLanes = 16;
/// Short lanes are taken together as a band, up to this many entries or bins.
inline constexpr int64_t kBandArea = 4096;

double cost_of_entries(const ScatterPlan& plan);
bool has_small_table(const ScatterPlan& plan);

Walk ordered_lanes(const ScatterPlan& plan);
/// Whether neighbouring runs of lanes interleave in the table.
bool runs_interleave(const Walk& lanes);
/// As `band_of`, but bands that interleave follow each other. So they find their cache lines
/// loaded, and tasks share none.
Band band_in_order(const Walk& lanes, int64_t width, int64_t number);

void scatter_directly(const ScatterPlan& plan, const Walk& lanes, const Scatterer& scatterer,
                      const Start& start, const Stream& stream);

}  // namespace strew::cpu
