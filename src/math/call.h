// What the families of arithmetic share on the host.
#pragma once

#include <utility>

#include "backend/gpu/backend.h"
#include "backend/gpu/strategies.h"
#include "backend/gpu/variants.h"
#include "backend/gpu/walks.h"
#include "ops/checks.h"
#include "plan/broadcast.h"

namespace strew::math {

using gpu::Footprint;
using gpu::Grid;
using gpu::Launch;
using gpu::Queue;
using gpu::Variant;

/// The threads that fill the largest GPUs. Where the order of a sum follows from a strategy, that
/// strategy reads this, and not the device's own size.
inline constexpr int64_t kBusyThreads = 1 << 18;

/// One call of an exported function. A profile knows it by the caller's name for it, if it has one.
class Call : public Checks {
 public:
  Call(const char* name, const Stream& stream)
      : Checks(stream.caller().op != nullptr ? stream.caller().op : name, stream), stream_(stream) {
    if (stream.device().kind != DeviceKind::Vulkan) {
      fail<UnsupportedError>("{}: strew has it only on Vulkan", op());
    }
  }

  /// Checks each view that is not null, and adds it to a profile's plan and traffic.
  void uses(std::initializer_list<const ConstView*> views) const;
  /// The same for dense runs that hold that many bytes.
  static void moves(int64_t runs, DType dtype, int64_t bytes);

  /// Calls `work(queue)`.
  void run(const auto& work) const try {
    static_cast<gpu::Runtime&>(runtime_of(stream_)).with_queue(stream_, std::cref(work));
  } catch (const DTypeError& error) {
    fail<DTypeError>("{}: {}", op(), error.what());
  }

 private:
  const Stream& stream_;
};

inline Variant variant_for(std::initializer_list<DType> dtypes, const Queue& queue) {
  return gpu::variant_for("arithmetic", dtypes, queue.limits());
}

/// The dtype of a shader's `Number`.
inline DType number_type(Variant variant) {
  return variant == Variant::Float64 ? DType::Float64 : DType::Float32;
}

/// As an element of `dtype`.
Value value_of(const Scalar& number, DType dtype);

/// As a shader's `Number`.
inline u64 number_bits(double number, Variant variant) {
  return value_of(number, number_type(variant)).as<u64>();
}

inline const void* data_of(const ConstView* view) {
  return view != nullptr ? view->data() : nullptr;
}

/// The walk over `shape` whose operands are the views, which broadcast to it, or are null.
Walk walk_over(Ints shape, std::initializer_list<const ConstView*> views);

/// The same without dimension `dim`, in the order of `kInput`, and the axis along that dimension.
std::pair<Walk, Axis> lanes_along(int dim, Ints shape,
                                  std::initializer_list<const ConstView*> views);

/// For a kernel that has the rank among its own constants, or has no use for it.
inline gpu::KernelWalk unranked(const Walk& walk, const Axis& inner = kUnitAxis) {
  return {walk, inner, kUnitAxis, /*hides_rank=*/true};
}

/// Null views are left out.
Footprint footprint_of(std::initializer_list<const ConstView*> written,
                       std::initializer_list<const ConstView*> read);

}  // namespace strew::math
