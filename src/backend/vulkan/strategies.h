#pragma once

#include "backend/gpu/strategies.h"
#include "backend/gpu/variants.h"
#include "backend/vulkan/kernels/declarations.h"

namespace strew::vulkan {

using gpu::Grid;
using gpu::Limits;
using gpu::Queue;
using kernels::Variant;

inline constexpr int64_t kMostSteps = int64_t{1} << kernels::kMostAxes;

class Strategies final : public gpu::Strategies {
 public:
  // Shaders count in 32 bits, and a thread's work must be bounded. With no atomics wider than a
  // word, even those that hit the cache are slow.
  Strategies()
      : gpu::Strategies({.most_steps = kMostSteps,
                         .most_products = INT32_MAX,
                         .widest_product = kernels::kThreads << 15,
                         .short_list = kernels::kThreads,
                         .caches_atomics = false,
                         .unrolls_long_steps = false}) {}

  bool copy_tiles(const CopyPlan& plan, Queue& queue) const override;
  bool gather_lines(const IndexPlan& plan, Queue& queue) const override;
  bool scatter_lines(const ScatterPlan& plan, const Start& start, Queue& queue) const override;
  bool has_atomic(const ScatterPlan& plan, const Limits& limits) const override;
  void scatter_atomic(const ScatterPlan& plan, gpu::Window window, Queue& queue) const override;
  bool bincount_shared(const ScatterPlan& plan, Queue& queue) const override;
  void bincount_exact(const ScatterPlan& plan, Queue& queue) const override;
  void bincount_largest(const Walk& list, u64* candidates, kernels::BadIndex* only_if,
                        Queue& queue) const override;
  int64_t candidates_for(const Walk& list, const Queue& queue) const override;
  void sort(const gpu::SortPlan& plan, std::byte* scratch, Queue& queue) const override;
  int64_t sort_bytes(int64_t lists, int64_t entries, const Limits& limits) const override;
  gpu::SoftmaxTeams shape_teams(const SoftmaxPlan& plan, const Limits& limits) const override;
};

inline const Strategies& strategies() {
  static const auto* const instance = new Strategies;  // Outlives any static that calls strew.
  return *instance;
}

}  // namespace strew::vulkan
