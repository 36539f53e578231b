#pragma once

#include "backend/gpu/launch.h"

namespace strew::vulkan {

/// What the launches since the last barrier touch.
class Hazards {
 public:
  /// Adds a launch, and returns whether a barrier must come before it.
  bool admit(const gpu::Dependence& launch) {
    const gpu::Footprint* own = launch.footprint;
    const bool waits = !launch.continues && (own == nullptr || conflicts_with(*own));
    if (waits) touches_.truncate(0);
    is_unknown_ = own == nullptr || (is_unknown_ && !waits) || !has_room_for(*own);
    if (!is_unknown_) {
      for (const gpu::Touch& touch : *own) touches_.push_back(touch);
    }
    return waits;
  }

  /// The next launch waits, whatever it touches.
  void forget() { is_unknown_ = true; }

 private:
  /// A dozen launches fill a GPU, and a longer search would cost more than a barrier.
  static constexpr int kMostTouches = 48;

  bool has_room_for(const gpu::Footprint& own) const {
    return touches_.size() + own.size() <= kMostTouches;
  }

  bool conflicts_with(const gpu::Footprint& own) const {
    return is_unknown_ || std::ranges::any_of(own, [&](const gpu::Touch& touch) {
             return std::ranges::any_of(
                 touches_, [&](const gpu::Touch& other) { return touch.conflicts_with(other); });
           });
  }

  detail::InlineVector<gpu::Touch, kMostTouches> touches_;
  bool is_unknown_ = true;
};

}  // namespace strew::vulkan
