#include "core/fail.h"

#include <utility>

namespace strew {
namespace {

constexpr auto kOffsetsRule =
    "; an offset may exceed neither the next one nor the number of entries";

std::string describe(const std::string& op, int dim, int64_t index, int64_t position,
                     int64_t bound) {
  if (dim != kLengthsDim) {
    return fmt::format(
        "{}: index {} is out of bounds for dimension {} with size {} (at position {} of the "
        "index){}",
        op, index, dim, bound, position, op == kOffsetsOp ? kOffsetsRule : "");
  }
  if (index >= 0) {
    // A length beyond 2^31 counts as that.
    return fmt::format("{}: the lengths sum to {}{} rather than {}", op,
                       index > INT32_MAX ? "at least " : "", index, bound);
  }
  return fmt::format("{}: length {} is negative (at position {})", op, index, position);
}

}  // namespace

std::string format_message(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

IndexError::IndexError(std::string op, int dim, int64_t index, int64_t position, int64_t bound)
    : Error(describe(op, dim, index, position, bound)),
      op_(std::move(op)),
      dim_(dim),
      index_(index),
      position_(position),
      bound_(bound) {}

std::string name_of(Device device) {
  if (device.kind == DeviceKind::Cpu) return "cpu";
  return fmt::format("{}:{}", device.kind == DeviceKind::Cuda ? "cuda" : "vk", device.index);
}

}  // namespace strew
