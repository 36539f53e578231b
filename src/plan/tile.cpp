#include "plan/tile.h"

#include <numeric>

#include "core/arithmetic.h"

namespace strew {
namespace {

// Longer runs gain nothing, and smaller tiles give a processor more to overlap.
constexpr int64_t kLongRun = 512;
// A sector that two tiles share costs the destination about this much more than the source.
constexpr int64_t kSplitWriteCost = 4;

}  // namespace

TileShape::TileShape(const Walk& walk, int64_t most, int64_t sector)
    : walk_(walk), sector_(sector) {
  for (int d = 0; d < walk.axes.size(); ++d) {
    spans_.push_back(1);
    for (AxisList& order : orders_) order.push_back(d);
  }
  for (const int k : {kDst, kSrc}) {
    std::ranges::sort(orders_[k], {},
                      [&](int d) { return std::pair(std::abs(walk.axes[d].stride[k]), d); });
    chains_[k] = chain_of(k);
  }

  std::array can_grow{true, true};
  while (can_grow[kDst] || can_grow[kSrc]) {
    const int64_t written = run_bytes(kDst);
    const int64_t read = run_bytes(kSrc);
    const bool lags = written <= read * (splits_sectors() ? kSplitWriteCost : 1);
    const int k = can_grow[kDst] && (lags || !can_grow[kSrc]) ? kDst : kSrc;
    can_grow[k] = grow(k, std::min(written, read) < kLongRun ? most : std::max(most / 2, volume_));
  }
}

AxisList TileShape::run_axes(int k) const {
  AxisList axes = chains_[k];
  const int whole = whole_axes(k);
  axes.truncate(whole < axes.size() && spans_[axes[whole]] > 1 ? whole + 1 : whole);
  return axes;
}

int64_t TileShape::length(int k, const AxisList& axes) const {
  int64_t length = 1;
  for (const int d : axes) length += (spans_[d] - 1) * walk_.axes[d].stride[k];
  return length;
}

// The axes along which operand `k` is one stretch of memory. The source's may overlap, and have
// gaps too small to skip a sector.
AxisList TileShape::chain_of(int k) const {
  const int64_t gap = k == kSrc ? sector_ / walk_.operands[k].size() - 1 : 0;
  AxisList chain;
  int64_t length = 1;
  for (const int d : orders_[k]) {
    const int64_t stride = walk_.axes[d].stride[k];
    if (stride == 0) continue;
    if (stride < 0 || stride > length + gap) break;
    chain.push_back(d);
    length += (walk_.axes[d].extent - 1) * stride;
  }
  return chain;
}

int TileShape::whole_axes(int k) const {
  const auto is_cut = [&](int d) { return spans_[d] < walk_.axes[d].extent; };
  return static_cast<int>(std::ranges::find_if(chains_[k], is_cut) - chains_[k].begin());
}

// Whether the destination's runs end inside sectors wherever their last axis is cut.
bool TileShape::splits_sectors() const {
  const int whole = whole_axes(kDst);
  if (whole == chains_[kDst].size()) return false;
  const Axis& axis = walk_.axes[chains_[kDst][whole]];
  return axis.extent * axis.stride[kDst] * walk_.operands[kDst].size() % sector_ != 0;
}

// Up to doubles operand `k`'s runs, and returns whether they grew. An axis is cut evenly, and at
// whole sectors if its extent allows.
bool TileShape::grow(int k, int64_t most) {
  const int whole = whole_axes(k);
  if (whole == chains_[k].size()) return false;
  const int64_t extent = walk_.axes[chains_[k][whole]].extent;
  int64_t& span = spans_[chains_[k][whole]];
  const int64_t rest = volume_ / span;
  const int64_t wanted = std::min(2 * span, most / rest);
  const int64_t sector = sector_ / walk_.operands[kDst].size();
  const int64_t grain = std::gcd(extent, std::min(floor_pow2(wanted), sector));
  const int64_t pieces = ceil_div(extent, wanted - wanted % grain);
  const int64_t even = round_up(ceil_div(extent, pieces), grain);
  if (even <= span) return false;
  span = even;
  volume_ = rest * span;
  return true;
}

}  // namespace strew
