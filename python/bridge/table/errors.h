// Why a call is not run, and what each unit makes of that.
#pragma once

#include <c10/core/Device.h>
#include <c10/util/Exception.h>

#include <cstdint>
#include <initializer_list>

#include "strew/error.h"

namespace strew::bridge {

/// The drop-in passes a refused call to PyTorch's kernel. "vk" raises the type that PyTorch would,
/// or falls back if the call may be valid. The graph operators raise Python's usual types.
enum class Unit : uint8_t { DropIn, Vk, Graph };

enum class Reason : uint8_t {
  None,
  Disabled,
  Shape,
  Dimension,     ///< A dimension out of range, or a list of slices that is no list.
  DType,         ///< The operator lacks it.
  WrongDType,    ///< It does not suit the other arguments, or an index.
  IndexDType,    ///< The same, where PyTorch raises IndexError.
  ForeignDType,  ///< Only PyTorch computes with it, or makes that cast.
  Value,
  HugeInteger,  ///< Above INT64_MAX.
  Unaligned,
  Overlap,
  Devices,
  HostInput,  ///< An input other than the first is on the CPU, and the call is not.
  Lazy,       ///< A negated or zero tensor.
  Storage,
  Names,
  UnknownKey,
  Resize,  ///< An `out` that is not empty has the wrong shape.
  Memory,
  Slower,  ///< PyTorch's own kernel is as right, and faster.
  Unsupported,
};
inline constexpr size_t kReasons = static_cast<size_t>(Reason::Unsupported) + 1;

class Reasons {
 public:
  constexpr Reasons(std::initializer_list<Reason> reasons = {}) noexcept {
    for (const Reason reason : reasons) bits_ |= 1U << static_cast<int>(reason);
  }
  bool has(Reason reason) const { return (bits_ >> static_cast<int>(reason) & 1) != 0; }
  Reasons operator|(Reasons other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  uint32_t bits_ = 0;
};

/// Thrown for arguments that the library would take, or would reject for a vaguer reason.
struct Rejection : Error {
  Rejection(Reason why, const std::string& message) : Error(message), reason(why) {}

  Reason reason;
};

/// A graph operator's bad index. The function that the user called can say where it stands.
struct BadGraphIndex : c10::IndexError {
  explicit BadGraphIndex(const strew::IndexError& error)
      : c10::IndexError(c10::SourceLocation{__func__, __FILE__, __LINE__}, error.what()),
        index(error.index()),
        position(error.position()),
        bound(error.bound()) {}

  int64_t index;
  int64_t position;
  int64_t bound;
};

/// None for a bad index or a failure of the device, which no other kernel may be given.
Reason reason_for(const Error& error);

enum class Outcome : uint8_t { Runtime, Index, Value, Type, NotImplemented, OutOfMemory, FallBack };

struct Meaning {
  const char* name;  ///< In `report()` and docs/pytorch.md.
  Outcome on_vk;
  Outcome in_graph;
};
Meaning meaning_of(Reason reason);

std::string on_another_device(std::string_view op, std::string_view argument, c10::Device found,
                              c10::Device device);

/// A failed assertion on "vk" travels as a bad index, whose operator is this and then the message.
inline constexpr std::string_view kAssertion = "assertion: ";

[[noreturn]] void raise_as(Outcome outcome, const std::string& message);
/// Throws PyTorch's IndexError or RuntimeError, in words that its own tests expect. A GPU's error
/// comes from some earlier call, so its operator decides the type.
[[noreturn]] void raise_in_torch(const IndexError& error, bool as_index_error = false);

/// Calls `work`, and gives PyTorch's types to the errors that any use of a device can meet.
template <typename Work>
decltype(auto) translating(const Work& work) try {
  return work();
} catch (const IndexError& error) {
  raise_in_torch(error);
} catch (const MemoryError& error) {
  raise_as(Outcome::OutOfMemory, error.what());
}

}  // namespace strew::bridge
