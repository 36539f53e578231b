#pragma once

#include "backend/backend.h"
#include "backend/cpu/runtime/machine.h"

namespace strew::cpu {

/// Scratch that lies on the stack if it is small, since an allocation costs as much as a small job.
class HostScratch {
 public:
  HostScratch(int64_t bytes, const Stream& stream)
      : large_(bytes > std::min(std::ssize(small_), limits().core_cache / 64) ? bytes : 0, stream,
               backend()->runtime) {}

  std::byte* data() { return large_.data() != nullptr ? large_.data() : small_.data(); }

 private:
  alignas(kCacheLine) std::array<std::byte, 8 << 10> small_;
  Scratch large_;
};

}  // namespace strew::cpu
