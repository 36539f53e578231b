// The backend of any GPU. CUDA and Vulkan each supply a runtime, whose queues bring the strategies.
#pragma once

#include <functional>

#include "backend/backend.h"
#include "backend/gpu/queue.h"

namespace strew::gpu {

class Runtime : public strew::Runtime {
 public:
  /// Lends `work` the stream's queue. What it launches is one call's, and is submitted together.
  virtual void with_queue(const Stream& stream, const std::function<void(Queue&)>& work) = 0;
};

/// The runtime, with the operators that run on its queues. Neither is ever destroyed.
const Backend* make_backend(Runtime* runtime);

}  // namespace strew::gpu
