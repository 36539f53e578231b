// Runs CUDA's choice of strategy with no GPU.
#pragma once

#include <string>
#include <vector>

#include "backend/cuda/runtime/kernel_id.h"
#include "backend/cuda/strategies.h"
#include "backend/cuda/walks.h"
#include "backend/gpu/calls.h"

namespace strew::test {

constexpr gpu::Limits cuda_gpu(int architecture, int multiprocessors, int shared_kib,
                               int cache_mib) {
  return {.shared_bytes = shared_kib << 10,
          .multiprocessors = multiprocessors,
          .cache_bytes = cache_mib << 20,
          .architecture = architecture};
}

inline constexpr gpu::Limits kHopper = cuda_gpu(90, 132, 227, 50);
inline constexpr gpu::Limits kAmpere = cuda_gpu(80, 108, 163, 40);
inline constexpr gpu::Limits kBlackwell = cuda_gpu(120, 170, 99, 96);
inline constexpr gpu::Limits kTuring = cuda_gpu(75, 40, 64, 4);

/// Its small scatters take the strategies of large ones.
inline constexpr gpu::Limits kPatientHopper = [] {
  gpu::Limits limits = kHopper;
  limits.saves_launches = false;
  return limits;
}();

class Recorder : public Calls {
 public:
  explicit Recorder(const gpu::Limits& limits = kHopper) : Calls(limits, cuda::strategies()) {}

  /// Each distinct kernel so far.
  std::vector<cuda::KernelId> kernels;
  gpu::Grid last_grid{0};
  /// For the blocks of a cluster. With none, a cooperative launch is refused too.
  int room_together = kernels::kLargestCluster;

  void launch(const gpu::Launch& launch) override {
    const gpu::Grid& grid = last_grid = launch.grid;
    EXPECT_GT(grid.blocks, 0);
    EXPECT_LE(grid.parts, grid.clustered ? cuda::cluster_blocks(limits()) : 65535);
    EXPECT_LE(grid.threads, kernels::kMostThreads);
    EXPECT_LE(grid.shared_bytes, limits().shared_bytes);
    const auto kernel = cuda::KernelId::of(launch, cuda::offset_bytes_of(launch));
    if (std::ranges::count(kernels, kernel) == 0) kernels.push_back(kernel);
    note(kernel.text());
  }

 private:
  bool try_launch(const gpu::Launch& together) override {
    if (together.grid.parts > room_together) return false;
    launch(together);
    return true;
  }
  bool copy_bytes(void* /*dst*/, const void* /*src*/, size_t /*bytes*/) override {
    note("memcpy");
    return true;
  }
  bool set_bytes(void* /*dst*/, uint8_t /*value*/, size_t /*bytes*/) override {
    note("memset");
    return true;
  }
};

}  // namespace strew::test
