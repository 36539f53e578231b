#pragma once

#include "cpu/indices.h"
#include "cpu/kernels/entries.h"

namespace strew::cpu {

/// Where a sheet of entries goes, as in `Entries`.
struct Lines {
  Grid starts;
  int64_t stride;
  int64_t copy_pitch = 0;
};

/// Applies a scatter's entries one by one to lines of a wide dtype, or of the table's if they are
/// only set. A sheet of entries spans the first axis of the lanes.
class Feed {
 public:
  /// If it `settles`, it takes whole short lanes, and gives the table's lines their final values.
  Feed(const ScatterPlan& plan, const Walk& lanes, bool settles);

  bool settles() const { return settles_; }
  /// Whether a sheet's rows go across the lanes, rather than along them.
  bool is_interleaved() const { return interleaved_; }
  /// The sheet for this many of each.
  Sheet sheet_of(int64_t lanes, int64_t entries) const {
    return interleaved_ ? Sheet{lanes, entries} : Sheet{entries, lanes};
  }
  /// Lines that start `pitch` bytes apart.
  Grid starts_of(void* first, int64_t pitch) const {
    const Grid starts{static_cast<std::byte*>(first), pitch, 0};
    return interleaved_ ? starts : starts.turned();
  }

  /// Each of these throws for a bad index.
  void reduce(const Offsets& at, Sheet sheet, const Lines& lines) const;
  /// Only the entries of one lane that point into `window`.
  void reduce_within(Range window, const Lines& line) const;
  /// Adds 1 for each entry to int64 lines.
  void count(const Offsets& at, Sheet sheet, const Lines& lines) const;

 private:
  Grid grid_at(int k, const Offsets& at) const { return grid_of(lanes_, k, at, inner_, outer_); }
  void prepare(BlockBuffer& numbers, const Offsets& at, Sheet block) const;
  void run(EntryLoop loop, const Offsets& at, Sheet sheet, const Grid& values, const Grid& index,
           const Lines& lines) const;

  const ScatterPlan& plan_;
  const Walk& lanes_;
  bool settles_;
  bool interleaved_;
  Axis inner_;
  Axis outer_;
  DType dtype_;
  Converter convert_;
  IndexReader reader_;
  bool widens_;
  EntryLoop loop_;
};

}  // namespace strew::cpu
