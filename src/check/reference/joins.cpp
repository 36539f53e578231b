#include "check/reference/joins.h"

namespace strew::check::reference {
namespace {

int64_t repeated(int64_t at, int64_t extent, PadMode mode) {
  if (at >= 0 && at < extent) return at;
  if (mode == PadMode::Reflect) return at < 0 ? -at : 2 * (extent - 1) - at;
  if (mode == PadMode::Replicate) return at < 0 ? 0 : extent - 1;
  if (mode == PadMode::Wrap) return at < 0 ? at + extent : at - extent;
  return -1;
}

}  // namespace

Array concatenate(DType dtype, const std::vector<Array>& parts, int dim) {
  Shape shape = parts[0].shape;
  shape[dim] = 0;
  for (const Array& part : parts) shape[dim] += part.shape[dim];
  Array out = Array::full(dtype, shape, 0);
  for (int64_t first = 0; const Array& part : parts) {
    const Array converted = part.dtype == dtype ? part : part.to(dtype);
    for_each_element(part.shape, [&](Shape at, int64_t i) {
      at[dim] += first;
      out.values[out.position(at)] = converted.values[i];
    });
    first += part.shape[dim];
  }
  return out;
}

std::optional<Array> padded_positions(const Shape& padded, const Shape& shape, const Shape& before,
                                      PadMode mode) {
  Array positions = Array::full(DType::Int64, padded, 0);
  bool reaches = true;
  for_each_element(padded, [&](const Shape& at, int64_t i) {
    int64_t position = 0;
    bool is_inside = true;
    for (size_t d = 0; d < shape.size(); ++d) {
      const int64_t source = repeated(at[d] - before[d], shape[d], mode);
      is_inside &= source >= 0 && source < shape[d];
      position = position * shape[d] + source;
    }
    reaches &= is_inside || mode == PadMode::Constant;
    positions.values[i] = is_inside ? static_cast<Real>(position) : -1;
  });
  return reaches ? std::optional(positions) : std::nullopt;
}

Array pad(const Array& x, const Array& positions, Number value) {
  Array out = Array::full(x.dtype, positions.shape, value);
  for (int64_t i = 0; i < out.count(); ++i) {
    const auto position = static_cast<int64_t>(positions.values[i].real());
    if (position >= 0) out.values[i] = x.values[position];
  }
  return out;
}

}  // namespace strew::check::reference
