// Every output element has one owning task, which applies its entries in their order. So the bits
// do not depend on the number of threads, and the last duplicate wins.
#include <utility>

#include "core/arithmetic.h"
#include "cpu/backend.h"
#include "cpu/families.h"
#include "cpu/indices.h"
#include "cpu/reduce_loops.h"
#include "cpu/threads.h"

namespace strew::cpu {
namespace {

// Tasks that share out the destinations each read the whole index, which pays only if an entry
// brings several values.
constexpr int64_t kWideRow = 8;
// Entries of one lane to take before moving to the next, when lanes share cache lines.
constexpr int64_t kInterleavedBatch = 128;

// How a staged scatter lays out its scratch. Each column gets `slots` accumulators.
struct Staging {
  // Few entries into a long table get their slots from a hash table, so that the cost follows the
  // entries. Otherwise a slot is a destination, counted from the start of a window of them.
  bool hashed;
  int64_t slots;
  int64_t columns;
};

Staging plan_staging(const ScatterPlan& plan, int64_t scratch_bytes) {
  constexpr int kCountAndKey = 2 * kCountBytes;
  const int total_bytes = size_of(wide_dtype(plan.dtype()));
  const int64_t most_slots = scratch_bytes / (total_bytes + kCountAndKey);
  const int64_t entries = plan.entries.extent;
  const bool hashed = plan.table.bound / 8 > entries && entries <= most_slots / 2;
  const int64_t slots = hashed ? 2 * entries : std::clamp<int64_t>(plan.table.bound, 1, most_slots);
  return {hashed, slots, (scratch_bytes / slots - kCountAndKey) / total_bytes};
}

// Where probing for `destination` starts in a hash table of fewer than 2^32 `slots`. Two rounds of
// multiplying spread any arithmetic progression.
int64_t home_slot(uint64_t destination, uint64_t slots) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15ULL;
  const uint64_t once = destination * kGoldenRatio;
  const uint64_t twice = (once ^ (once >> 32)) * kGoldenRatio;
  return static_cast<int64_t>(((twice >> 32) * slots) >> 32);
}

// What one task owns: `width` columns of one lane, for a window of destinations.
struct Unit {
  Offsets at;
  int64_t width;
  Range window;
};

// The accumulators of one unit.
struct Stage {
  std::byte* totals;
  int64_t* counts;
  int64_t* keys;  // A hashed slot's destination, valid once its count is positive.
  Value identity;
  Converter clear;
};

class Scatter {
 public:
  Scatter(const ScatterPlan& plan, const Stream& stream)
      : plan_(plan),
        stream_(stream),
        lanes_(plan.lanes),
        loops_(loops_for(plan.options.reduce, plan.dtype())),
        reader_(plan.lanes, plan.table),
        convert_(loops_.dtype, plan.lanes.operands[kValues].dtype, plan.conjugate) {
    if (plan.constant) lanes_.operands[kValues].address = Operand(&*plan.constant, {}).address;
    // Lanes that share their index are handled together, as the columns of a row.
    if (lanes_.axes[0].stride[kIndex] == 0) {
      columns_ = std::exchange(lanes_.axes[0], kUnitAxis);
      lanes_.merge();
    }
    width_ = std::min(columns_.extent, kBlock);
    const int64_t elements = plan.lanes.count() * plan.entries.extent;
    const int64_t pieces = lanes_.count() * ceil_div(columns_.extent, width_);
    tasks_ = task_count(stream, width_ >= kWideRow ? elements : pieces, elements);
    windows_ = std::clamp<int64_t>(ceil_div(tasks_, pieces), 1, plan.table.reach().extent);
  }

  void run_direct(const Start& start) const {
    start();
    const int64_t entries = plan_.entries.extent;
    const bool interleaved = lanes_.count() > 1 && lanes_.place_of(plan_.entries) > 0;
    const int64_t batch = interleaved ? kInterleavedBatch : entries;
    run_tasks(stream_, tasks_, [&](int task) {
      for (int64_t first = 0; first < entries; first += batch) {
        for_each_unit(task, [&](const Unit& unit) {
          const Matrix table{lanes_.operands[kTable].at(unit.at[kTable]), plan_.table.stride,
                             columns_.stride[kTable]};
          feed(unit, {first, std::min(first + batch, entries)}, table,
               [](int64_t destination) { return destination; });
        });
      }
    });
  }

  void run_staged(const Start& start) {
    Staging staging = plan_staging(plan_, kScratchLimit / tasks_);
    width_ = std::min(width_, staging.columns);
    if (staging.hashed) {
      windows_ = 1;
    } else {
      windows_ = std::max(windows_, ceil_div(plan_.table.bound, staging.slots));
      staging.slots = ceil_div(plan_.table.bound, windows_);
    }
    tasks_ = static_cast<int>(std::min<int64_t>(tasks_, unit_count()));

    const int64_t total_bytes = round_up(staging.slots * width_ * size_of(loops_.dtype), 64);
    const int64_t count_bytes = round_up(staging.slots * kCountBytes, 64);
    const int64_t stage_bytes = total_bytes + count_bytes * (staging.hashed ? 2 : 1);
    const Scratch scratch(tasks_ * stage_bytes, stream_, backend());
    start();
    run_tasks(stream_, tasks_, [&](int task) {
      std::byte* totals = scratch.data() + task * stage_bytes;
      auto* counts = reinterpret_cast<int64_t*>(totals + total_bytes);
      const Stage stage{
          totals, counts, staging.hashed ? counts + count_bytes / kCountBytes : nullptr,
          identity_of(plan_.options.reduce, loops_.dtype), Converter(loops_.dtype, loops_.dtype)};
      for_each_unit(task, [&](const Unit& unit) { stage_unit(unit, stage, staging.slots); });
    });
  }

 private:
  int64_t unit_count() const {
    return lanes_.count() * ceil_div(columns_.extent, width_) * windows_;
  }

  template <typename Visit>
  void for_each_unit(int task, const Visit& visit) const {
    const Range units = share_of(unit_count(), task, tasks_);
    const int64_t lanes = lanes_.count();
    for (int64_t slab = units.begin / lanes; slab * lanes < units.end; ++slab) {
      const int64_t column = slab / windows_ * width_;
      const int64_t width = std::min(width_, columns_.extent - column);
      const Range window = share_of(plan_.table.bound, slab % windows_, windows_);
      for_each_step(lanes_, std::max<int64_t>(units.begin - slab * lanes, 0),
                    std::min(units.end - slab * lanes, lanes), [&](const Offsets& lane) {
                      visit(Unit{advanced(lane, columns_, column), width, window});
                    });
    }
  }

  // Reduces the unit's `entries` into `table`, each into the row `row_of(destination)`.
  template <typename RowOf>
  void feed(const Unit& unit, Range entries, const Matrix& table, const RowOf& row_of) const {
    IndexBlock rows;
    for (int64_t first = entries.begin; first < entries.end; first += kBlock) {
      const int64_t count = std::min(kBlock, entries.end - first);
      const Offsets at = advanced(unit.at, plan_.entries, first);
      reader_.read(rows, at, plan_.entries, count);
      for (int64_t i = 0; i < count; ++i) {
        const bool owned = rows[i] >= unit.window.begin && rows[i] < unit.window.end;
        rows[i] = owned ? row_of(rows[i]) : kSkipped;
      }
      reduce_block(table, at[kValues], rows, count, unit.width);
    }
  }

  void reduce_block(const Matrix& table, int64_t offset, const IndexBlock& rows, int64_t count,
                    int64_t width) const {
    const Operand& values = lanes_.operands[kValues];
    const int64_t entry_stride = plan_.entries.stride[kValues];
    const int64_t column_stride = columns_.stride[kValues];
    if (values.dtype == loops_.dtype && !plan_.conjugate && !plan_.alpha) {
      loops_.reduce(table, {values.at(offset), entry_stride, column_stride}, rows.data(), count,
                    width);
      return;
    }

    alignas(64) std::array<std::byte, kBlock * kWidestWord> buffer;
    const auto prepare = [&](int64_t from, int64_t stride, int64_t length) {
      convert_(buffer.data(), 1, values.at(from), stride, length);
      if (plan_.alpha) loops_.scale(buffer.data(), length, *plan_.alpha);
      return Matrix{buffer.data(), 1, 1};
    };
    if (width == 1) {
      loops_.reduce(table, prepare(offset, entry_stride, count), rows.data(), count, 1);
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      if (rows[i] == kSkipped) continue;
      loops_.reduce(table, prepare(offset + i * entry_stride, column_stride, width), &rows[i], 1,
                    width);
    }
  }

  void stage_unit(const Unit& unit, const Stage& stage, int64_t slots) const {
    const Operand totals(stage.totals, loops_.dtype);
    stage.clear(totals.at(), 1, &stage.identity, 0, slots * unit.width);
    std::fill_n(stage.counts, slots, 0);

    feed(unit, {0, plan_.entries.extent}, {totals.at(), unit.width, 1}, [&](int64_t destination) {
      int64_t slot = destination - unit.window.begin;
      if (stage.keys != nullptr) {
        slot = home_slot(destination, slots);
        while (stage.counts[slot] > 0 && stage.keys[slot] != destination) slot = (slot + 1) % slots;
        stage.keys[slot] = destination;
      }
      ++stage.counts[slot];
      return slot;
    });

    for (int64_t slot = 0; slot < slots; ++slot) {
      if (stage.counts[slot] == 0) continue;
      const int64_t row = stage.keys != nullptr ? stage.keys[slot] : unit.window.begin + slot;
      loops_.settle(lanes_.operands[kTable].at(unit.at[kTable] + row * plan_.table.stride),
                    columns_.stride[kTable], totals.at(slot * unit.width), unit.width,
                    stage.counts[slot], plan_.options);
    }
  }

  const ScatterPlan& plan_;
  const Stream& stream_;
  Walk lanes_;
  Axis columns_ = kUnitAxis;
  ReduceLoops loops_;
  IndexReader reader_;
  Converter convert_;
  int64_t width_;
  int64_t windows_;
  int tasks_;
};

}  // namespace

void scatter(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  Scatter job(plan, stream);
  plan.is_staged() ? job.run_staged(start) : job.run_direct(start);
}

}  // namespace strew::cpu
