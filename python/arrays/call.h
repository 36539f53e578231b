// One call of an array function: it opens the arrays, makes the result and runs the operator.
#pragma once

#include <array>
#include <functional>
#include <list>
#include <memory_resource>

#include "library.h"

namespace strew::arrays {

inline constexpr const char* kAnyArray = "an array of NumPy, CuPy, PyTorch or JAX";

/// An argument or a result, as the operators take it.
struct Array : View {
  Argument argument;
  Access access;
  Element element;
  const Library* library;
  /// What the view shows: the argument, or a copy of it that strew can read.
  nb::object object;
  nb::ndarray<nb::ro> loan;
};

/// Whether it is a list, a tuple, a range or one number, which has no library or device yet.
bool is_list(nb::handle value);

/// Open the destination first, then the inputs in order. The first array on the call's device that
/// is not JAX's names the library that makes the result, and whose current stream runs the call.
class Call {
 public:
  enum class Devices : uint8_t { One, HostToo };

  explicit Call(const char* function, Devices devices = Devices::One)
      : function_(function), devices_(devices) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() = default;

  Argument operator()(const char* name, nb::handle value) const { return {function_, name, value}; }

  const Array& write(const char* name, nb::handle value);
  /// Opens `out=`, unless it is None.
  const Array* write_out(nb::handle out) { return out.is_none() ? nullptr : &write("out", out); }
  /// `wanted` tells what else the function would have taken.
  const Array& read(const char* name, nb::handle value, const char* wanted = kAnyArray);
  /// Also takes lists. Integers of a dtype for which `suits` is false are widened.
  const Array& read_integers(const char* name, nb::handle value, bool (*suits)(DType));

  /// Reads `wait=`: whether a GPU call that follows an index waits to raise its own error.
  void set_waiting(nb::handle wait) { waits_ = (*this)("wait", wait).flag(); }

  /// A new row-major array.
  const Array& make(Ints shape, Element element);
  /// `out`, or else a new array.
  const Array& result(const Array* out, Ints shape, Element element) {
    return out != nullptr ? *out : make(shape, element);
  }

  /// Calls `compute(stream)` without the GIL. Returns the last array that was opened for writing or
  /// made, as the caller knows it, or None.
  template <typename Compute>
  nb::object run(const Compute& compute) {
    return run_erased(std::cref(compute));
  }

 private:
  const Array& add(Array&& array);
  Device device() const { return placed_ != nullptr ? placed_->device() : Device::cpu(); }
  const Maker& maker() const { return maker_ != nullptr ? *maker_ : Maker::usual_on(device()); }
  nb::object run_erased(const std::function<void(const Stream&)>& compute);
  std::string with_dtype_names(const char* message) const;

  const char* function_;
  Devices devices_;
  bool waits_ = false;
  const Maker* maker_ = nullptr;
  const Array* destination_ = nullptr;
  /// The first array on the call's device, and the first of an opaque dtype.
  const Array* placed_ = nullptr;
  const Array* opaque_ = nullptr;
  /// Most calls' arrays fit here, so that they allocate nothing.
  std::array<std::byte, 5 * sizeof(Array)> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::list<Array> arrays_{&memory_};
};

}  // namespace strew::arrays
