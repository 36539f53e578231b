// A scatter whose dtype or options cannot be honoured entry by entry is staged: its values are
// reduced into wide accumulators in scratch, counted if need be, and then settled into the output.
#pragma once

#include <functional>

#include "plan/copy.h"
#include "plan/index.h"

namespace strew {

/// The work for one part of the table. Neither of its scatters is staged.
struct Stage {
  /// The destinations that it takes. The tables of its scatters start at the first.
  int64_t first_slot;
  int64_t slots;
  /// Sets the totals to the identity.
  FillPlan clear;
  ScatterPlan totals;
  /// Into `counted` elements, which must be zeroed first.
  std::optional<ScatterPlan> counts;
  int64_t counted;
  /// Over `kOut`, `kTotals` and `kCounts`, the last of which is null if there are none.
  Walk cells;
};

/// How much of the table is staged at once.
class Staging {
 public:
  /// With `pads`, each row of totals has one more. The lanes must then be one row that comes before
  /// the table's slots, and so small that there is one stage.
  explicit Staging(const ScatterPlan& plan, bool pads = false);

  int64_t bytes() const { return bytes_; }
  void for_each_stage(std::byte* scratch, const std::function<void(const Stage&)>& visit) const;

 private:
  Stage stage_of(const Walk& lanes, int64_t first_slot, std::byte* scratch) const;

  const ScatterPlan& plan_;
  DType wide_;
  int count_bytes_;
  bool pads_;
  int64_t slots_;
  int64_t lanes_;
  int64_t totals_bytes_;
  int64_t bytes_;
};

}  // namespace strew
