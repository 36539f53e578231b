// Scatters entry by entry, straight into the table.
#include "backend/cpu/index/scatter_lanes.h"
#include "core/arithmetic.h"

namespace strew::cpu {
namespace {

// Every window reads the whole index, so more than this many gain nothing.
constexpr int kMostWindows = 8;
// In the last-level cache, applying an entry costs little more than passing over it.
constexpr int kFewestCachedWindows = 4;

// How many tasks should share some bands. Tasks whose lanes lie close together in a small table
// pass its cache lines back and forth, which costs more than a short job gains from them.
template <typename BandAt>
int tasks_apart(const ScatterPlan& plan, int64_t bands, const BandAt& band_at,
                const Stream& stream) {
  // A processor prefetches as far as the end of a page.
  constexpr int64_t kApart = 4096;
  constexpr int kFewTasks = 8;
  const int size = size_of(plan.dtype());
  int tasks = task_count(stream, bands, cost_of_entries(plan));
  if (!has_small_table(plan) || cost_of_entries(plan) >= kFewTasks * limits().task_bytes)
    return tasks;
  while (tasks > 1 && std::abs(band_at(bands / tasks).at[kTable]) * size < kApart) tasks /= 2;
  return tasks;
}

}  // namespace

void scatter_directly(const ScatterPlan& plan, const Walk& lanes, const Scatterer& scatterer,
                      const Start& start, const Stream& stream) {
  const auto run = [&](int tasks, int64_t units, const auto& body) {
    start.run_on(stream_for_table(plan, tasks, stream));
    const HostKernel kernel("scatter_directly");
    run_parts(stream, tasks, units, [&](int64_t /*task*/, Range own) { body(own); });
  };
  const int size = size_of(plan.dtype());
  const auto lines_at = [&](const Offsets& at) {
    return TableLines{scatterer.starts_of(lanes.operands[kTable].at(at[kTable]),
                                          lanes.axes[0].stride[kTable] * size),
                      plan.table.stride * size};
  };
  const int64_t count = lanes.count();
  // A long table is bound by memory latency, which more cores overlap. Each takes a window of it.
  if (count == 1 && !scatterer.settles() &&
      plan.table.bound > limits().core_cache * kMostWindows / size) {
    const int tasks = task_count(stream, kMostWindows, cost_of_entries(plan));
    if (tasks >= (plan.table.bound > limits().shared_cache / size ? 2 : kFewestCachedWindows)) {
      return run(tasks, plan.table.bound,
                 [&](Range window) { scatterer.reduce_within(window, lines_at({})); });
    }
  }
  if (runs_interleave(lanes)) {
    const int64_t width = std::max(kBandArea / 4 / plan.entries.extent, kFewestLanes);
    const int64_t bands = band_count(lanes, width);
    const auto band_at = [&](int64_t number) { return band_in_order(lanes, width, number); };
    const int tasks = tasks_apart(plan, bands, band_at, stream);
    return run(tasks, bands, [&](Range own) {
      for (int64_t number = own.begin; number < own.end; ++number) {
        const Band band = band_at(number);
        scatterer.reduce(band.at, scatterer.shape_of(band.width, plan.entries.extent),
                         lines_at(band.at));
      }
    });
  }
  // Tasks cut a row at whole grains, so the same lanes fall to a vector loop's tail on any threads.
  const int64_t grain = scatterer.is_interleaved() ? kFewestLanes : 1;
  const int64_t extent = lanes.axes[0].extent;
  const int64_t in_a_row = ceil_div(extent, grain);
  const auto lane_of = [&](int64_t i) { return i / in_a_row * extent + i % in_a_row * grain; };
  const int64_t grains = band_count(lanes, grain);
  const int tasks =
      tasks_apart(plan, grains, [&](int64_t i) { return band_of(lanes, grain, i); }, stream);
  run(tasks, grains, [&](Range own) {
    for_each_run(
        lanes, lane_of(own.begin), lane_of(own.end), [&](const Offsets& at, int64_t width) {
          scatterer.reduce(at, scatterer.shape_of(width, plan.entries.extent), lines_at(at));
        });
  });
}

void scatter_directly(const ScatterPlan& plan, const Stream& stream) {
  const Walk lanes = ordered_lanes(plan);
  scatter_directly(plan, lanes, Scatterer(plan, lanes, false), {}, stream);
}

}  // namespace strew::cpu
