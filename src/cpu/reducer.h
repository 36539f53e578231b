#pragma once

#include <span>

#include "cpu/convert.h"
#include "cpu/kernels/folds.h"
#include "plan/group.h"

namespace strew::cpu {

/// Level 0 of a group has its members as terms, and each further level the pieces of the one below.
inline int64_t terms_at(int level, Range group) {
  return level == 0 ? group.size() : terms_at(level - 1, group) / kPiece;
}

/// Reduces groups of members in the order that plan/members.h fixes, for one block of lanes at a
/// time. A group is a range of the members. One thread uses it.
class Reducer {
 public:
  /// A reduction's value for each lane, and where it came from if winners are wanted.
  struct Total {
    void* numbers;
    u32* winners;
  };

  /// Terms of one level of a group that have been reduced already, `pitch` bytes apart.
  struct Ready {
    int level = 0;
    std::byte* data = nullptr;
    int64_t pitch = 0;
  };

  /// A block is some columns of the lanes' first axis, in some layers of their second.
  static Sheet largest_block(const ReductionPlan& plan);
  /// The bytes that a `Total` of a block takes, in whole cache lines.
  static int64_t total_bytes(const ReductionPlan& plan);

  /// It will meet only the members in `reach`, none of which is to be skipped.
  Reducer(const ReductionPlan& plan, Range reach);

  void select_block(const Offsets& at, Sheet block);

  /// Reduces the groups that make up `members`, but for those of more than `longest`.
  void reduce_groups(Range members, int64_t longest);
  /// Reduces some of a group's terms into their places in `ready`.
  void prepare(Range group, const Ready& ready, Range terms);
  /// Reduces the group, from `ready` unless its level is 0, and settles it into the table.
  void reduce(Range group, const Ready& ready);

 private:
  static constexpr int64_t kMostLanes = sizeof(BlockBuffer) / sizeof(float);

  struct Buffer {
    BlockBuffer numbers;
    std::array<u32, kMostLanes> winners;

    Total total() { return {&numbers, winners.data()}; }
  };

  /// An operand's part of the selected block, in each of its slices along the indexed dimension.
  struct Slices {
    Grid first;
    int64_t spacing = 0;
    /// How much of each layer of a slice to fetch ahead.
    int64_t run_bytes = 0;

    Grid operator[](int64_t slice) const {
      return {first.data + slice * spacing, first.step, first.pitch};
    }
  };

  Slices slices_of(int k, int64_t stride) const;
  void fetch(const Slices& slices, int64_t slice) const;
  Total total_in(const Ready& ready, int64_t term) const;
  void fold_piece(Total total, Range group, int level, int64_t piece, const Ready& ready);
  void fold_terms(Total total, Range group, int level, Range terms, const Ready& ready);
  void fold_members(Total total, Range members);
  void merge(Total total, Total later, bool resumes) const;
  void set(Range group);
  void name_winners(Total total, int64_t number) const;
  void look_up(Range members);
  void look_up_factors();

  const ReductionPlan& plan_;
  Range reach_;
  int wide_size_;
  Folds folds_{};
  Fold fold_wide_ = nullptr;
  Converter move_;

  Offsets at_{};
  Sheet block_{0};
  Slices values_;
  Slices table_;
  Slices winners_;
  int64_t members_ahead_ = 0;

  // What each member in `known_` brings.
  Range known_{0, 0};
  std::array<int64_t, kBlock + kTermsAhead> rows_;
  std::array<u32, kBlock> positions_;
  /// These are the selected block's, once they have been looked up.
  BlockBuffer factors_;
  bool has_factors_ = false;
};

}  // namespace strew::cpu
