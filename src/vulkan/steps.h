// Walks and launches in the form that kernels take them.
#pragma once

#include "core/arithmetic.h"
#include "gpu/slots.h"
#include "vulkan/kernels/arguments.h"
#include "vulkan/queue.h"

namespace strew::vulkan {

inline constexpr int64_t kMostSteps = int64_t{1} << kernels::kMostAxes;

/// Calls `visit` on pieces of `walk` that one launch can take.
template <typename Visit>
void for_each_launch(const Walk& walk, const Visit& visit) {
  walk.count() <= kMostSteps ? visit(walk) : for_each_piece(walk, kMostSteps, visit);
}

/// Writes the axes of a merged walk, and at least two.
void encode_axes(const Walk& walk, kernels::DeviceAxis* encoded);

/// A merged walk of at most `kMostSteps`.
class Steps {
 public:
  /// At each step the kernel also moves along the `inner` axes.
  explicit Steps(const Walk& walk, std::initializer_list<Axis> inner = {});

  int64_t count() const { return encoded_.count; }
  /// For threads that take `steps` each.
  int64_t workgroups(int64_t steps, int threads = kernels::kUsualThreads) const {
    return ceil_div(count(), steps * threads);
  }
  /// For a kernel that takes one step. It gains nothing by knowing the rank, so it needs one
  /// pipeline.
  void hide_rank() { is_matrix_ = false; }
  bool is_matrix() const { return is_matrix_; }
  /// Whether an offset in bytes needs more than 32 bits.
  bool is_far() const { return is_far_; }
  /// Without the unused axes.
  std::span<const std::byte> bytes() const;

 private:
  kernels::DeviceWalk encoded_;
  bool is_matrix_;
  bool is_far_ = false;
};

/// A specialisation constant: a number, a flag or an enumerator.
struct Constant {
  uint32_t value = 0;

  Constant() = default;
  template <typename T>
  Constant(T x) : value(static_cast<uint32_t>(x)) {}
};

struct Kernel {
  const char* name;
  /// Its own, from `constant_id` 4 on.
  std::array<Constant, 12> constants = {};
  Variant variant = Variant::Plain;
  int threads = kernels::kUsualThreads;
  /// The last constant. Without it, the kernel ignores the padding in its `TableArgs`.
  bool may_pad = false;

  KernelId id(const Limits& limits, const Steps* steps) const;
};

/// `steps` is null for a kernel that has no walk.
template <typename Arguments>
void launch(const Kernel& kernel, int64_t workgroups, const Arguments& arguments,
            const Steps* steps, Queue& queue) {
  static_assert(sizeof(Arguments) <= kMostArgumentBytes);
  queue.launch(kernel.id(queue.limits(), steps), workgroups,
               std::as_bytes(std::span(&arguments, 1)),
               steps != nullptr ? steps->bytes() : std::span<const std::byte>());
}

/// The variant that computes in these dtypes. Throws `UnsupportedError` if the device has none.
Variant variant_for(const char* op, std::initializer_list<DType> dtypes, const Limits& limits);

/// Steps that a thread loads before it uses any, to hide the latency of memory.
int unroll_for(int bytes_per_step, const Limits& limits);

/// How packs of operand `k` lie, when those of `like` are aligned. They are `count` steps `along`,
/// and start at the steps of `starts` from axis `first` on.
uint32_t access_of(int k, int like, int count, const Axis& along, const Walk& starts, int first);

inline int64_t address_of(const void* data) { return reinterpret_cast<int64_t>(data); }

}  // namespace strew::vulkan
