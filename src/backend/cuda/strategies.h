#pragma once

#include "backend/cuda/kernels/groups/declarations.h"
#include "backend/gpu/strategies.h"

namespace strew::cuda {

using gpu::Grid;
using gpu::Limits;
using gpu::Queue;

/// The most blocks in a cluster, or 1 if there are none. Only data-centre chips allow over 8. A
/// small chip, or a share of one, may have room for fewer: see `Queue::try_launch`.
inline int cluster_blocks(const Limits& limits) {
  if (limits.architecture < 90) return 1;
  return limits.architecture < 110 ? kernels::kLargestCluster : 8;
}

class Strategies final : public gpu::Strategies {
 public:
  Strategies()
      : gpu::Strategies({.most_steps = INT64_MAX,
                         .most_products = INT64_MAX,
                         .widest_product = INT64_MAX,
                         .short_list = kernels::kTile,
                         .caches_atomics = true,
                         .unrolls_long_steps = true}) {}

  bool copy_tiles(const CopyPlan& plan, Queue& queue) const override;
  bool gather_lines(const IndexPlan& plan, Queue& queue) const override;
  bool scatter_lines(const ScatterPlan& plan, const Start& start, Queue& queue) const override;
  bool gather_rows(const WordPlan& plan, Queue& queue) const override;
  bool scatter_at_once(const ScatterPlan& plan, bool would_sort, const Start& start,
                       Queue& queue) const override;
  bool scatter_stage(const ScatterPlan& plan, const Stage& stage, Queue& queue) const override;
  bool has_atomic(const ScatterPlan& plan, const Limits& limits) const override;
  void scatter_atomic(const ScatterPlan& plan, gpu::Window window, Queue& queue) const override;
  bool bincount_shared(const ScatterPlan& plan, Queue& queue) const override;
  void bincount_exact(const ScatterPlan& plan, Queue& queue) const override;
  void bincount_largest(const Walk& list, u64* candidates, kernels::BadIndex* only_if,
                        Queue& queue) const override;
  void sort(const gpu::SortPlan& plan, std::byte* scratch, Queue& queue) const override;
  int64_t sort_bytes(int64_t lists, int64_t entries, const Limits& limits) const override;
  bool reduce_bags(const BagPlan& plan, Queue& queue) const override;
  bool softmax_short(const SoftmaxPlan& plan, Queue& queue) const override;
  gpu::SoftmaxTeams shape_teams(const SoftmaxPlan& plan, const Limits& limits) const override;

 private:
  /// The kernel does nothing if `is_done` points to a word that is set.
  static void scatter_atomic_unless(const u32* is_done, const ScatterPlan& plan, gpu::Window window,
                                    Queue& queue);
  /// `constant` is what an entry adds, if the plan has no values.
  static bool bincount_windows(const ScatterPlan& plan, int64_t constant, Queue& queue);
  /// Tiles of any shape, as against squares. With `only_full`, one that is nearly empty does not
  /// suit, because the caller has a good alternative.
  static bool copy_any_tiles(const CopyPlan& plan, bool only_full, Queue& queue);
};

inline const Strategies& strategies() {
  static const auto* const instance = new Strategies;  // Outlives any static that calls strew.
  return *instance;
}

}  // namespace strew::cuda
