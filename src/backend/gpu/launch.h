// A launch, in a form that either GPU's queue takes.
#pragma once

#include <span>

#include "backend/gpu/footprint.h"
#include "backend/gpu/kernels/common.h"
#include "core/arithmetic.h"
#include "plan/walk.h"

namespace strew::gpu {

struct Grid {
  int64_t blocks;
  int threads = kernels::kThreads;
  /// A second dimension. On Vulkan, the parts of one block are neighbouring workgroups.
  int parts = 1;
  /// Dynamic shared memory, for CUDA. A shader's follows from its constants.
  int shared_bytes = 0;
  /// Whether the parts form a cluster.
  bool clustered = false;
  /// Whether the blocks wait for one another.
  bool cooperative = false;
  /// About how many times a thread goes to memory, for a word of up to 16 bytes in each operand.
  /// Vulkan bounds a submission by it. The default is the most that `Limits::unroll_for` gives.
  int64_t depth = 8;
};

/// A merged walk that a kernel takes. The queue encodes it, and specialises the kernel on its
/// class: whether it has few axes, and whether its offsets fit in 32 bits.
struct KernelWalk {
  const Walk& walk;
  /// At each step the kernel also moves along these.
  Axis inner = kUnitAxis;
  Axis second = kUnitAxis;
  /// A shader that locates few steps gains nothing by knowing the rank, so one pipeline serves all.
  bool hides_rank = false;
  /// Whether a CUDA kernel takes it as a `List`, and so is not specialised on it.
  bool is_list = false;
};

/// For threads that work alone on `unroll` steps each.
inline Grid grid_for(const Walk& walk, int unroll) {
  return {ceil_div(walk.count(), int64_t{kernels::kThreads} * unroll)};
}

inline constexpr int kMostConstants = 18;
inline constexpr size_t kMostArgumentBytes = 2304;

/// The fields of a struct that has only constants.
template <typename Constants>
std::span<const kernels::AnyConstant> constants_of(const Constants& fields) {
  const size_t bytes = sizeof(fields);  // 1, if it has none.
  return {reinterpret_cast<const kernels::AnyConstant*>(&fields),
          bytes / sizeof(kernels::AnyConstant)};
}

/// What a launch must wait for. By default that is all earlier work, and on CUDA it always is.
struct Dependence {
  /// If given, it waits only for what conflicts with that.
  const Footprint* footprint = nullptr;
  /// Whether it waits for no more than the caller's last launch did, and not for that one.
  bool continues = false;
};

/// It borrows its parts, so it is made in the call that takes it.
struct Launch {
  /// `Kernel` is a declaration, as kernels/types.h describes them.
  template <typename Kernel>
  Launch(const Kernel& kernel, const Grid& shape, const typename Kernel::Arguments& args)
      : name(Kernel::kName),
        constants(constants_of(kernel)),
        grid(shape),
        arguments(std::as_bytes(std::span(&args, 1))) {
    static_assert(sizeof(Kernel) <= kMostConstants * sizeof(kernels::AnyConstant));
    static_assert(sizeof(args) <= kMostArgumentBytes);
  }
  template <typename Kernel>
  Launch(const Kernel& kernel, const Grid& shape, const typename Kernel::Arguments& args,
         const KernelWalk& steps)
      : Launch(kernel, shape, args) {
    walk = &steps;
  }

  Launch& touching(const Footprint& footprint) {
    dependence.footprint = &footprint;
    return *this;
  }
  Launch& continuing(bool continues) {
    dependence.continues = continues;
    return *this;
  }

  const char* name;
  std::span<const kernels::AnyConstant> constants;
  const Grid& grid;
  std::span<const std::byte> arguments;
  /// Null for a kernel that takes none.
  const KernelWalk* walk = nullptr;
  Dependence dependence;
};

}  // namespace strew::gpu
