#include "vulkan/steps.h"

namespace strew::vulkan {

// The multiplier is Granlund and Montgomery's, exact for numerators below 2^31.
void encode_axes(const Walk& walk, kernels::DeviceAxis* encoded) {
  Axis faster = kUnitAxis;
  for (int d = 0; d < std::max(walk.axes.size(), 2); ++d) {
    const Axis& axis = d < walk.axes.size() ? walk.axes[d] : kUnitAxis;
    encoded[d] = {};
    for (int k = 0; k < kOperands; ++k) {
      encoded[d].leap[k] =
          (axis.stride[k] - faster.extent * faster.stride[k]) * walk.operands[k].size();
    }
    faster = axis;
    if (axis.extent == 1) continue;  // It is the slowest axis, so its quotient is zero.
    encoded[d].shift = floor_log2(axis.extent - 1);
    encoded[d].multiplier = (int64_t{1} << (32 + encoded[d].shift)) / axis.extent + 1;
  }
}

// The unused axes stay uninitialised: they never leave the host.
Steps::Steps(const Walk& walk, std::initializer_list<Axis> inner)
    : is_matrix_(walk.axes.size() <= 2) {
  for (int k = 0; k < kOperands; ++k) {
    int64_t reach = 0;
    for (const Axis& axis : inner) reach += (axis.extent - 1) * std::abs(axis.stride[k]);
    for (const Axis& axis : walk.axes) reach += (axis.extent - 1) * std::abs(axis.stride[k]);
    is_far_ |= reach * walk.operands[k].size() > INT32_MAX - kWidestWord;
    encoded_.first[k] = address_of(walk.operands[k].at());
  }
  encoded_.count = walk.count();
  encoded_.rank = walk.axes.size();
  encode_axes(walk, encoded_.axes);
}

std::span<const std::byte> Steps::bytes() const {
  static_assert(sizeof(encoded_) <= kMostArgumentBytes);
  const size_t unused = kernels::kMostAxes - std::max(encoded_.rank, 2U);
  return std::as_bytes(std::span(&encoded_, 1))
      .first(sizeof(encoded_) - unused * sizeof(kernels::DeviceAxis));
}

KernelId Kernel::id(const Limits& limits, const Steps* steps) const {
  KernelId id{name,
              variant,
              {Constant(threads).value, Constant(limits.subgroup).value,
               Constant(steps != nullptr && steps->is_matrix()).value,
               Constant(steps != nullptr && steps->is_far()).value}};
  std::ranges::transform(constants, id.constants.end() - 1 - constants.size(), &Constant::value);
  id.constants.back() = Constant(may_pad).value;
  return id;
}

Variant variant_for(const char* op, std::initializer_list<DType> dtypes, const Limits& limits) {
  for (const DType dtype : dtypes) {
    if (dtype != DType::Float64 && dtype != DType::Complex128) continue;
    if (limits.has_float64) return Variant::Float64;
    fail<UnsupportedError>(
        "{}: this Vulkan device has no float64 arithmetic, so it can only move {} unconverted", op,
        dtype);
  }
  return Variant::Plain;
}

// A CPU's caches hide it anyway, and its driver compiles each load slowly.
int unroll_for(int bytes_per_step, const Limits& limits) {
  if (limits.is_emulated) return 2;
  return bytes_per_step < 4 ? 8 : 4;
}

uint32_t access_of(int k, int like, int count, const Axis& along, const Walk& starts, int first) {
  if (count == 1) return kernels::kAligned;
  if (along.stride[k] != 1) return kernels::kStrided;
  const auto place = [&](int j) { return starts.operands[j].address / starts.operands[j].size(); };
  uint64_t multiples = place(k) - place(like);
  for (int d = first; d < starts.axes.size(); ++d) {
    multiples |= starts.axes[d].stride[k] - starts.axes[d].stride[like];
  }
  return multiples % count == 0 ? kernels::kAligned : kernels::kShifted;
}

}  // namespace strew::vulkan
