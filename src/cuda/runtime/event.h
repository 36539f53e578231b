#pragma once

#include "cuda/runtime/gpu.h"
#include "profile/recording.h"

namespace strew::cuda {

/// A moment in one stream, once recorded.
class Event final : public profile::Moment {
 public:
  /// Call these two inside `Gpu::enter`.
  explicit Event(const Gpu& gpu);
  void record(CUstream stream);

  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() override;

  double seconds_since(const Moment& other) const override;

 private:
  const Gpu& gpu_;
  CUevent handle_ = nullptr;
};

}  // namespace strew::cuda
