// How the threads of a GPU share out dot products.
#pragma once

#include "core/arithmetic.h"
#include "plan/group.h"

namespace strew::gpu {

/// A team of `members` threads takes the packs of a row in turn.
struct DotTeams {
  DotTeams(const DotPlan& plan, int most_members)
      : width(plan.columns.widest_vector({kValues, kTable}, plan.table_stride | plan.source.stride |
                                                                plan.heads.stride[kValues] |
                                                                plan.heads.stride[kTable])),
        packs(plan.columns.count() / width) {
    // Merging a team costs about as much as a few packs do, but a team should read a cache line.
    constexpr int64_t kPacksEach = 4;
    constexpr int64_t kFewest = 8;
    const int64_t wanted = std::max(ceil_div(packs, kPacksEach), std::min(packs, kFewest));
    members = static_cast<int>(std::min<int64_t>(ceil_pow2(wanted), most_members));
  }

  int width;
  int64_t packs;
  int members;
};

}  // namespace strew::gpu
