#include "backend/gpu/walks.h"

#include "core/arithmetic.h"

namespace strew::gpu {

// Granlund and Montgomery's, exact for numerators below 2^(bits - 1).
uint64_t multiplier_for(int64_t extent, int bits) {
  if (extent == 1) return 0;  // It is the slowest axis, so its quotient is zero.
  return static_cast<uint64_t>((__uint128_t{1} << (bits + floor_log2(extent - 1))) / extent) + 1;
}

void encode_axes(const Walk& walk, int bits, bool in_bytes, kernels::DeviceAxis* encoded) {
  Axis faster = kUnitAxis;
  for (int d = 0; d < std::max(walk.axes.size(), 2); ++d) {
    const Axis& axis = d < walk.axes.size() ? walk.axes[d] : kUnitAxis;
    encoded[d] = {};
    for (int k = 0; k < kOperands; ++k) {
      encoded[d].leap[k] = (axis.stride[k] - faster.extent * faster.stride[k]) *
                           (in_bytes ? walk.operands[k].size() : 1);
    }
    faster = axis;
    encoded[d].shift = floor_log2((axis.extent - 1) | 1);
    encoded[d].multiplier = multiplier_for(axis.extent, bits);
  }
}

bool stays_aligned(const Walk& walk, int k, int count, int first) {
  uint64_t multiples = walk.operands[k].address / walk.operands[k].size();
  for (int d = first; d < walk.axes.size(); ++d) multiples |= walk.axes[d].stride[k];
  return multiples % count == 0;
}

bool has_aligned_lines(const ConstView& view, int dim, int count) {
  Walk starts{.operands = {Operand(view)}, .axes = {}};
  for (int d = 0; d < view.rank(); ++d) {
    if (d != dim && view.size(d) > 1) starts.axes.push_back({view.size(d), {view.stride(d)}});
  }
  return stays_aligned(starts, 0, count);
}

bool has_words(const Walk& walk, int k, int count, int d) {
  if (walk.axes[d].stride[k] != 1 || walk.axes[d].extent % count != 0) return false;
  uint64_t multiples = walk.operands[k].address / walk.operands[k].size();
  for (int other = 0; other < walk.axes.size(); ++other) {
    if (other != d) multiples |= walk.axes[other].stride[k];
  }
  return multiples % count == 0;
}

kernels::Access access_of(int k, int like, int count, const Axis& along, const Walk& starts,
                          int first) {
  using enum kernels::Access;
  if (count == 1) return Aligned;
  if (along.stride[k] != 1) return Strided;
  const auto place = [&](int j) { return starts.operands[j].address / starts.operands[j].size(); };
  uint64_t multiples = place(k) - place(like);
  for (int d = first; d < starts.axes.size(); ++d) {
    multiples |= starts.axes[d].stride[k] - starts.axes[d].stride[like];
  }
  return multiples % count == 0 ? Aligned : Shifted;
}

kernels::Bounds bounds_of(const Walk& walk, int k, const Axis& inner) {
  const auto [lowest, highest] = walk.span_of(k, {inner});
  return {walk.operands[k].address_at(lowest), walk.operands[k].address_at(highest + 1)};
}

}  // namespace strew::gpu
