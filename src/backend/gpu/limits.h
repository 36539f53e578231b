#pragma once

#include <cstdint>

namespace strew::gpu {

/// The bytes that memory moves as one. To write a part of them, it must first read the rest.
inline constexpr int kSectorBytes = 32;

/// The cooperative matrices of float16 that a subgroup multiplies into float32. All 0 without them.
struct Fragments {
  int rows = 0;
  int columns = 0;
  int depth = 0;
  /// Whether it does the same for bfloat16.
  bool has_bfloat16 = false;
};

/// What a GPU has. The defaults hold for every CUDA device. Vulkan calls a warp a subgroup, and a
/// block a workgroup.
struct Limits {
  /// The threads in a warp: a power of two from 4 to 128.
  int warp = 32;
  /// The most in a block: a power of two from 256 to 1024.
  int threads = 1024;
  /// The most that one block may have, which is at least 32 KiB.
  int shared_bytes = 0;
  /// On Vulkan these two may be guesses. No result depends on either, but for the order in which
  /// a matrix product is summed.
  int multiprocessors = 0;
  int64_t cache_bytes = 0;
  /// 90 for compute capability 9.0, and 0 on Vulkan.
  int architecture = 0;

  Fragments fragments{};
  bool has_float64 = true;
  /// Whether float32 can be added atomically, in global and in shared memory, and float64 too.
  bool has_float_atomics = true;
  bool has_float64_atomics = true;
  /// Whether widening keeps float16 subnormals, and arithmetic float64 ones. Only Vulkan's probe
  /// can tell. If not, kernels work on their bits.
  bool keeps_float16_subnormals = true;
  bool keeps_float64_subnormals = true;
  /// Whether the device is really the CPU, as lavapipe's is. Its caches hide the latency of memory,
  /// and its driver compiles each load slowly, so its threads are given less to do at once.
  bool is_emulated = false;

  /// Whether a small scatter goes in one launch. Tests clear it, to reach the other strategies.
  bool saves_launches = true;

  /// How many neighbouring float32 one request can add.
  int floats_per_atomic() const { return architecture >= 90 ? 4 : 1; }

  /// Steps that a thread loads before it uses any, so that a multiprocessor has the 32 KB or more
  /// in flight that hide the latency of memory.
  int unroll_for(int bytes_per_step) const {
    if (is_emulated) return 2;
    return bytes_per_step < 4 ? 8 : 4;
  }
};

}  // namespace strew::gpu
