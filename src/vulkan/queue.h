// All that a family's strategies see of a GPU. Tests stand in a queue that only records.
#pragma once

#include <array>
#include <span>

#include "plan/backend.h"

namespace strew::vulkan {

struct Limits {
  /// The threads in a subgroup: a power of two from 4 to 128.
  int subgroup;
  /// The most in a workgroup: a power of two from 256 to 1024.
  int threads;
  /// The most that one workgroup may have, which is at least 32 KiB.
  int shared_bytes;
  /// Multiprocessors or compute units. Only some drivers tell, so it may be a guess.
  int cores;
  bool has_float64;
  /// Whether float32 can be added atomically, in buffers and in shared memory, and float64 too.
  bool has_float_atomics;
  bool has_float64_atomics;
  /// Whether the device is really the CPU, as lavapipe's is.
  bool is_emulated;

  /// Vulkan does not tell. Recent GPUs have about this much or more in their last cache.
  int64_t cache_bytes() const { return int64_t{cores} << 18; }
};

/// A kernel that can use an optional capability is also built with it, as a module of its own.
enum class Variant : uint8_t { Plain, Float64, FloatAtomics, Float64Atomics };

/// A pipeline: a module built from `vulkan/kernels/<name>.comp`, and its specialisation.
struct KernelId {
  /// A string literal.
  const char* name;
  Variant variant;
  /// By `constant_id`. The first is the size of a workgroup, which is whole subgroups.
  std::array<uint32_t, 17> constants;

  friend bool operator==(const KernelId&, const KernelId&) = default;
};

/// The most bytes in each of a kernel's two uniform blocks.
inline constexpr size_t kMostArgumentBytes = 2048;

/// One stream of one GPU, for the length of one call.
class Queue {
 public:
  Queue(const Limits& limits, uint64_t record) : limits_(limits), record_(record) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  const Limits& limits() const { return limits_; }
  /// The device's address of the `BadIndex` in which later launches report.
  uint64_t record() const { return record_; }
  void set_record(uint64_t record) { record_ = record; }

  /// Runs fewer than 2^32 workgroups, which see all that earlier launches wrote. `arguments` and
  /// `walk` are copied, and become the uniform blocks at bindings 0 and 1. It may take several
  /// dispatches, so a push constant gives the number of each one's first workgroup.
  virtual void launch(const KernelId& kernel, int64_t workgroups,
                      std::span<const std::byte> arguments, std::span<const std::byte> walk) = 0;
  /// Waits for the stream, as `Stream::synchronize` does.
  virtual void download(void* host, const void* device, size_t bytes) = 0;
  virtual Scratch scratch(int64_t bytes) = 0;

 private:
  const Limits& limits_;
  uint64_t record_;
};

}  // namespace strew::vulkan
