#pragma once

#include "backend/cpu/index/index_reader.h"
#include "backend/cpu/kernels/entries.h"

namespace strew::cpu {

/// The lines of the table that some entries go to, as in `Entries`.
struct TableLines {
  View2d starts;
  int64_t stride;
  int64_t replica_pitch = 0;
};

/// Applies a scatter's entries one by one to table lines of its own dtype, or of the wide one if
/// it needs totals. A call covers some entries of some lanes along the lanes' first axis.
class Scatterer {
 public:
  /// If it `settles`, it takes whole short lanes, and gives the table's lines their final values.
  Scatterer(const ScatterPlan& plan, const Walk& lanes, bool settles);

  bool settles() const { return settles_; }
  /// Whether the inner loop runs across the lanes, rather than along their entries.
  bool is_interleaved() const { return interleaved_; }
  Shape2d shape_of(int64_t lanes, int64_t entries) const {
    return interleaved_ ? Shape2d{lanes, entries} : Shape2d{entries, lanes};
  }
  /// Lines that start `pitch` bytes apart.
  View2d starts_of(void* first, int64_t pitch) const {
    const View2d starts{static_cast<std::byte*>(first), pitch, 0};
    return interleaved_ ? starts : starts.transposed();
  }

  /// Each of these throws for a bad index.
  void reduce(const Offsets& at, Shape2d shape, const TableLines& lines) const;
  /// Applies only those entries of a single lane that point into `window`.
  void reduce_within(Range window, const TableLines& line) const;
  /// Adds 1 for each entry to int64 lines.
  void count(const Offsets& at, Shape2d shape, const TableLines& lines) const;
  /// These two move each entry's element of `dtype` from its line to `elements`, and back.
  void gather(const Offsets& at, Shape2d shape, const TableLines& lines, const View2d& elements,
              DType dtype) const;
  void set(const Offsets& at, Shape2d shape, const TableLines& lines, const View2d& elements,
           DType dtype) const;

 private:
  View2d view_at(int k, const Offsets& at) const { return view_of(lanes_, k, at, inner_, outer_); }
  void load_values(BlockBuffer& numbers, const Offsets& at, Shape2d block) const;
  void run(EntryKernel kernel, const Offsets& at, Shape2d shape, const View2d& values,
           const View2d& index, const TableLines& lines) const;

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
  EntryKernel kernel_;
};

}  // namespace strew::cpu
