// What each GPU backend does in its own way, because its kernel works differently.
#pragma once

#include "backend/gpu/groups/sort.h"
#include "backend/gpu/queue.h"
#include "backend/gpu/softmax/teams.h"
#include "backend/operators.h"
#include "plan/staging.h"

namespace strew::gpu {

/// Where the backends' kernels work alike, but within other limits or at other costs.
struct Tuning {
  /// The most steps in the walk of one launch.
  int64_t most_steps;
  /// The most products in a dot product's launch, and the most elements in each.
  int64_t most_products;
  int64_t widest_product;
  /// The most entries in a lane that one launch sorts.
  int64_t short_list;
  /// Whether an atomic costs less while its table stays in the cache.
  bool caches_atomics;
  /// Whether a thread also takes several steps at once where each is a lot of code.
  bool unrolls_long_steps;
};

/// A function that returns a bool runs the plan only if it suits, and says whether it did.
class Strategies {
 public:
  explicit Strategies(const Tuning& table) : tuning(table) {}
  virtual ~Strategies() = default;

  /// Through tiles in shared memory.
  virtual bool copy_tiles(const CopyPlan& plan, Queue& queue) const = 0;

  /// These two keep each lane's line of the table in shared memory.
  virtual bool gather_lines(const IndexPlan& plan, Queue& queue) const = 0;
  virtual bool scatter_lines(const ScatterPlan& plan, const Start& start, Queue& queue) const = 0;
  /// Shifts aligned words into place, where rows are not whole words.
  virtual bool gather_rows(const WordPlan& /*plan*/, Queue& /*queue*/) const { return false; }

  /// In one launch and in the documented order, for a small plan that would otherwise take several.
  virtual bool scatter_at_once(const ScatterPlan& /*plan*/, bool /*would_sort*/,
                               const Start& /*start*/, Queue& /*queue*/) const {
    return false;
  }

  /// Clears a stage's totals, reduces into them by atomics and settles them, all in one launch.
  virtual bool scatter_stage(const ScatterPlan& /*plan*/, const Stage& /*stage*/,
                             Queue& /*queue*/) const {
    return false;
  }

  /// Whether atomics can reduce the plan's wide totals.
  virtual bool has_atomic(const ScatterPlan& plan, const Limits& limits) const = 0;
  /// Reduces straight into the table, whose dtype is wide unless the plan only sets. Of the
  /// options, only `reduce` counts.
  virtual void scatter_atomic(const ScatterPlan& plan, Window window, Queue& queue) const = 0;
  /// The same in bins private to a block, for a sum of one list into one line.
  virtual bool bincount_shared(const ScatterPlan& plan, Queue& queue) const = 0;
  /// The same into a table of `kExactWords` zeroed int64 for each bin.
  virtual void bincount_exact(const ScatterPlan& plan, Queue& queue) const = 0;
  /// Searches a list as `Operators::largest` does, and leaves the result as the largest of
  /// `candidates_for` zeroed words. With `only_if`, it searches only if that holds a bad index.
  virtual void bincount_largest(const Walk& list, u64* candidates, kernels::BadIndex* only_if,
                                Queue& queue) const = 0;
  virtual int64_t candidates_for(const Walk& /*list*/, const Queue& /*queue*/) const { return 1; }

  /// A stable sort, whose scratch has `sort_bytes` for that many lists and entries in each.
  virtual void sort(const SortPlan& plan, std::byte* scratch, Queue& queue) const = 0;
  virtual int64_t sort_bytes(int64_t lists, int64_t entries, const Limits& limits) const = 0;

  /// With a thread for each pack of each bag, however long that is.
  virtual bool reduce_bags(const BagPlan& /*plan*/, Queue& /*queue*/) const { return false; }

  /// Many short lines at a time, in shared memory.
  virtual bool softmax_short(const SoftmaxPlan& /*plan*/, Queue& /*queue*/) const { return false; }
  /// The shape fixes the order of each sum, so it never follows the number of multiprocessors.
  virtual SoftmaxTeams shape_teams(const SoftmaxPlan& plan, const Limits& limits) const = 0;

  const Tuning tuning;
};

/// Calls `visit` on pieces of `walk` that one launch can take.
template <typename Visit>
void for_each_launch(const Walk& walk, const Queue& queue, const Visit& visit) {
  const int64_t most = queue.strategies().tuning.most_steps;
  walk.count() <= most ? visit(walk) : for_each_piece(walk, most, visit);
}

/// How many steps a thread takes at once, if it could take `wanted` but each is a lot of code.
inline int unroll_long(int wanted, const Queue& queue) {
  return queue.strategies().tuning.unrolls_long_steps ? wanted : 1;
}

}  // namespace strew::gpu
