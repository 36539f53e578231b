#include "cuda/steps.h"

#include "core/arithmetic.h"

namespace strew::cuda {
namespace {

// The multiplier is Granlund and Montgomery's, exact for numerators below 2^(bits - 1).
kernels::DeviceAxis encode(const Axis& axis, const Axis& faster, int bits) {
  kernels::DeviceAxis encoded{};
  for (int k = 0; k < kOperands; ++k) {
    encoded.leap[k] = axis.stride[k] - faster.extent * faster.stride[k];
  }
  if (axis.extent == 1) return encoded;  // It is the slowest axis, so its quotient is zero.
  encoded.shift = floor_log2(axis.extent - 1);
  encoded.multiplier =
      static_cast<uint64_t>((__uint128_t{1} << (bits + encoded.shift)) / axis.extent) + 1;
  return encoded;
}

}  // namespace

void encode_axes(const Walk& walk, int offset_bytes, kernels::DeviceAxis* encoded) {
  const int rank = walk.axes.size();
  const auto axis = [&](int d) { return d >= 0 && d < rank ? walk.axes[d] : kUnitAxis; };
  for (int d = 0; d < std::max(rank, kernels::MatrixWalk::kAxes); ++d) {
    encoded[d] = encode(axis(d), axis(d - 1), 8 * offset_bytes);
  }
}

kernels::Bounds bounds_of(const Walk& walk, int k, const Axis& inner) {
  int64_t lowest = 0;
  int64_t highest = 0;
  const auto add = [&](const Axis& axis) {
    (axis.stride[k] < 0 ? lowest : highest) += (axis.extent - 1) * axis.stride[k];
  };
  add(inner);
  std::ranges::for_each(walk.axes, add);
  return {walk.operands[k].address_at(lowest), walk.operands[k].address_at(highest + 1)};
}

bool is_narrow(const Walk& walk, std::initializer_list<Axis> inner) {
  return walk.axes.size() <= kernels::ShortWalk::kAxes && walk.fits_32_bits(inner);
}

// The unused axes stay uninitialised: kernels never read them.
Steps::Steps(const Walk& walk, const Axis& inner, const Axis& second) {
  const int rank = walk.axes.size();
  if (rank > kernels::AnyWalk::kAxes) {
    fail<UnsupportedError>("{} elements are more than a GPU's limit of 2^48", walk.count());
  }
  const bool narrow = is_narrow(walk, {inner, second});
  type_ = !narrow ? "AnyWalk" : rank <= kernels::MatrixWalk::kAxes ? "MatrixWalk" : "ShortWalk";
  offset_bytes_ = narrow ? 4 : 8;

  for (int k = 0; k < kOperands; ++k) encoded_.data[k] = walk.operands[k].at();
  encoded_.count = walk.count();
  encoded_.rank = rank;
  encode_axes(walk, offset_bytes_, encoded_.axes);
}

Grid Steps::grid(int unroll) const {
  return {ceil_div(count(), int64_t{kernels::kThreads} * unroll)};
}

Slots cut_into_slots(const Walk& walk, int widest) {
  const Axis along = walk.axes[0];
  const bool has_gaps = !walk.is_packed(kDst);
  if (along.stride[kDst] != 1) return {1, {1, has_gaps, false}, Steps(walk)};
  const int sector = gpu::kSectorBytes / walk.operands[kDst].size();
  const bool shares_first = has_gaps && !gpu::stays_aligned(walk, kDst, sector, 1);
  const kernels::Row row{along.extent, shares_first,
                         shares_first || (has_gaps && along.extent % sector != 0)};
  const int count = gpu::slot_length(walk, widest);
  return {count, row, Steps(gpu::slots_of(walk, count), {count, along.stride})};
}

}  // namespace strew::cuda
