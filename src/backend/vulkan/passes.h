// A stable radix sort of members by their `group`, in three launches a digit.
#pragma once

#include <utility>

#include "backend/gpu/queue.h"
#include "backend/vulkan/kernels/declarations.h"

namespace strew::vulkan {

/// An index from which the first pass makes the members.
struct IndexKeys {
  kernels::KeyArgs args;
  const Walk& walk;
  DType index_type;
  int carried_bytes;
};

class Passes {
 public:
  Passes(int64_t members, const gpu::Limits& limits)
      : members_(members),
        // Each subgroup has a counter for each digit, and together they take at most 8 KiB.
        most_bits_(std::min(floor_log2(2048 / (kernels::kThreads / limits.warp)), 8)),
        all_tiles_(ceil_div(members, int64_t{kernels::kThreads} * kernels::kMembersHeld)),
        tiles_(std::min(ceil_div(all_tiles_, kStretchesPerMultiprocessor * limits.multiprocessors),
                        kLongestStretch)) {}

  int64_t count_for(int bits) const { return ceil_div(bits, most_bits_); }
  /// Fewer members may have shorter stretches, so this allows for one to a tile.
  int64_t count_bytes() const { return (all_tiles_ + 1) * 4 << most_bits_; }

  /// Sorts by the low `bits`, to and fro. Returns whichever of the two lists holds the result.
  Member* run(Member* from, Member* to, u32* counts, int bits, const IndexKeys* keys,
              gpu::Queue& queue) const {
    const int64_t stretches = ceil_div(all_tiles_, tiles_);
    const int64_t digit_bits = ceil_div(bits, count_for(bits));
    kernels::SortArgs args{.keys = keys != nullptr ? keys->args : kernels::KeyArgs{},
                           .from = from,
                           .to = to,
                           .counts = counts,
                           .members = static_cast<u32>(members_),
                           .stretches = static_cast<u32>(stretches),
                           .tiles = static_cast<u32>(tiles_),
                           .shift = 0};
    const gpu::Grid grid{.blocks = stretches, .depth = tiles_ * kernels::kMembersHeld};
    for (int pass = 0; pass < count_for(bits); ++pass, args.shift += digit_bits) {
      const bool makes = pass == 0 && keys != nullptr;
      const kernels::GroupCount count{.digit_bits = digit_bits,
                                      .first_pass = makes,
                                      .index_type = makes ? keys->index_type : DType::Bits8,
                                      .carried_bytes = makes ? keys->carried_bytes : 0};
      makes ? queue.launch({count, grid, args, {keys->walk}}) : queue.launch({count, grid, args});
      queue.launch({kernels::GroupScan{}, {int64_t{1} << digit_bits}, args});
      queue.launch({kernels::GroupPlace{.digit_bits = digit_bits}, grid, args});
      std::swap(args.from, args.to);
    }
    return args.from;
  }

 private:
  // The counts grow with the stretches, so there are only enough of them to keep the cores busy.
  static constexpr int64_t kStretchesPerMultiprocessor = 16;
  static constexpr int64_t kLongestStretch = 64;

  int64_t members_;
  /// In a digit.
  int most_bits_;
  int64_t all_tiles_;
  /// In a stretch.
  int64_t tiles_;
};

}  // namespace strew::vulkan
