#pragma once

#include <span>

#include "backend/cpu/copy/convert.h"
#include "backend/cpu/kernels/folds.h"
#include "backend/cpu/kernels/short_groups.h"
#include "plan/group.h"

namespace strew::cpu {

/// The terms at a level of a group's reduction tree. Those of level 0 are its members, and those of
/// each further level are the totals of the pieces below.
inline int64_t terms_at(int level, Range group) {
  return level == 0 ? group.size() : terms_at(level - 1, group) / kPiece;
}

/// Reduces groups of members in the order that plan/members.h fixes, for one block of lanes at a
/// time. A group is a range of the members. One thread uses it.
class Reducer {
 public:
  /// A reduction's value for each lane, and the position of each extreme if winners are wanted.
  struct Total {
    void* numbers;
    u32* winners;
  };

  /// Partial results: the terms of one level of a group, `pitch` bytes apart.
  struct Partials {
    int level = 0;
    std::byte* data = nullptr;
    int64_t pitch = 0;
  };

  /// A block's columns lie along the lanes' first axis, and its rows along their second, the batch.
  static Shape2d largest_block(const ReductionPlan& plan);
  /// The bytes that a `Total` of a block takes, in whole cache lines.
  static int64_t total_bytes(const ReductionPlan& plan);

  /// It will be given only members in `reach`, all of which have a group.
  Reducer(const ReductionPlan& plan, Range reach);

  void select_block(const Offsets& at, Shape2d block);

  /// Reduces the groups that make up `members`, except those of more than `longest`.
  void reduce_groups(Range members, int64_t longest);
  /// Computes some of a group's terms into their places in `partials`.
  void reduce_partials(Range group, const Partials& partials, Range terms);
  /// Reduces the group, from `partials` unless their level is 0, and settles it into the table.
  void reduce(Range group, const Partials& partials);

 private:
  static constexpr int64_t kMostLanes = sizeof(BlockBuffer) / sizeof(float);

  struct Buffer {
    BlockBuffer numbers;
    std::array<u32, kMostLanes> winners;

    Total total() { return {&numbers, winners.data()}; }
  };

  Slices slices_of(int k, int64_t stride) const;
  int64_t run_bytes(const Slices& slices) const;
  void prefetch_slice(const Slices& slices, int64_t slice) const;
  int64_t reduce_short_groups(Range members);
  Total total_in(const Partials& partials, int64_t term) const;
  void fold_piece(Total total, Range group, int level, int64_t piece, const Partials& partials);
  void fold_terms(Total total, Range group, int level, Range terms, const Partials& partials);
  void fold_members(Total total, Range members);
  void merge(Total total, Total later, bool accumulates) const;
  void set(Range group);
  void write_winners(Total total, int64_t number) const;
  void load_members(Range members);
  void load_factors();

  const ReductionPlan& plan_;
  Range reach_;
  int wide_size_;
  bool fetches_;
  Folds folds_{};
  Fold fold_wide_ = nullptr;
  ShortGroupKernel short_groups_ = nullptr;
  Converter move_;

  Offsets at_{};
  Shape2d block_{0};
  Slices values_;
  Slices table_;
  Slices winners_;
  int64_t members_ahead_ = 0;

  // The row, position and factor of each member in `loaded_`.
  Range loaded_{0, 0};
  std::array<int64_t, kBlock + kTermsAhead> rows_;
  std::array<u32, kBlock> positions_;
  /// For the selected block, and valid only if `has_factors_`.
  BlockBuffer factors_;
  bool has_factors_ = false;
};

}  // namespace strew::cpu
