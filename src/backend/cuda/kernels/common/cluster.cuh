#pragma once

#include "backend/cuda/kernels/common/hardware.cuh"

namespace strew::kernels {

/// The blocks along a grid's second dimension, if they were launched as a cluster, on sm_90 and
/// later. Each sends messages to the others' shared memory, once.
class Cluster {
 public:
  /// A block on its own.
  Cluster() = default;

  /// Each block will receive `bytes` from each. The whole cluster constructs it.
  explicit Cluster(u32 bytes) : blocks_(static_cast<int>(gridDim.y)) {
    if (blocks_ == 1) return;
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x == 0) {
      asm volatile(
          "mbarrier.init.shared.b64 [%0], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
          "fence.mbarrier_init.release.cluster;" ::"r"(inbox()),
          "r"(bytes * gridDim.y)
          : "memory");
    }
    asm volatile("barrier.cluster.arrive.relaxed;");
#endif
  }

  int blocks() const { return blocks_; }
  static int block() { return static_cast<int>(blockIdx.y); }

  /// Every thread calls this before any sends.
  void wait_for_start() const {
#if __CUDA_ARCH__ >= 900
    if (blocks_ > 1) asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
  }

  /// Stores at the same place as `shared`, in another block. A plain store would need a fence that
  /// waits for the L2 cache.
  template <typename T>
  static void send(const T& message, T* shared, int to_block) {
#if __CUDA_ARCH__ >= 900
    const auto there = [&](u32 address) {
      asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(to_block));
      return address;
    };
    u32 address = there(shared_address(shared));
    for (const u32 word : bit_cast<Words<T>>(message).word) {
      asm volatile(
          "st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %1, [%2];" ::"r"(
              address),
          "r"(word), "r"(there(inbox()))
          : "memory");
      address += 4;
    }
#endif
  }

  /// Waits for all of this block's messages.
  static void receive() {
    while (!has_received()) {
    }
  }

 private:
  static bool has_received() {
    u32 done = 1;
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], 0; "
        "selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(inbox())
        : "memory");
#endif
    return done != 0;
  }

  static u32 inbox() {
    __shared__ u64 barrier;
    // NOLINTNEXTLINE(clang-diagnostic-uninitialized-const-pointer): only its address is taken.
    return shared_address(&barrier);
  }

  int blocks_ = 1;
};

}  // namespace strew::kernels
