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

// The unused axes stay uninitialised: kernels never read them.
Steps::Steps(const Walk& walk, const Axis& inner, const Axis& second) {
  const int rank = walk.axes.size();
  if (rank > kernels::AnyWalk::kAxes) {
    fail<UnsupportedError>("{} elements are more than a GPU's limit of 2^48", walk.count());
  }
  const bool narrow = rank <= kernels::ShortWalk::kAxes && walk.fits_32_bits({inner, second});
  type_ = !narrow ? "AnyWalk" : rank <= kernels::MatrixWalk::kAxes ? "MatrixWalk" : "ShortWalk";
  offset_bytes_ = narrow ? 4 : 8;

  for (int k = 0; k < kOperands; ++k) encoded_.data[k] = walk.operands[k].at();
  encoded_.count = walk.count();
  encoded_.rank = rank;
  const auto axis = [&](int d) { return d >= 0 && d < rank ? walk.axes[d] : kUnitAxis; };
  for (int d = 0; d < std::max(rank, kernels::MatrixWalk::kAxes); ++d) {
    encoded_.axes[d] = encode(axis(d), axis(d - 1), 8 * offset_bytes_);
  }
}

Grid Steps::grid(int unroll) const {
  return {ceil_div(count(), int64_t{kernels::kThreads} * unroll)};
}

bool stays_aligned(const Walk& walk, int k, int count, int first) {
  uint64_t multiples = walk.operands[k].address / walk.operands[k].size();
  for (int d = first; d < walk.axes.size(); ++d) multiples |= walk.axes[d].stride[k];
  return multiples % count == 0;
}

Slots cut_into_slots(const Walk& walk, int widest) {
  const Axis row = walk.axes[0];
  const bool aligned = stays_aligned(walk, kDst, widest, 1);
  // The slots at a row's ends move element by element, and a short row has little else.
  const bool has_body = row.extent >= 4 * widest || (aligned && row.extent % widest == 0);
  if (widest == 1 || row.stride[kDst] != 1 || !has_body) return {1, Steps(walk)};

  Walk slots = walk;
  slots.vectorise(widest);
  slots.axes[0].extent = ceil_div(row.extent + (aligned ? 0 : widest - 1), widest);
  slots.axes[0].stride[kernels::kColumn] = widest;
  slots.merge();
  return {widest, Steps(slots, {widest, row.stride})};
}

}  // namespace strew::cuda
