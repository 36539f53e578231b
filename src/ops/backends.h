#pragma once

#include "backend/backend.h"

namespace strew {

/// Throws `DeviceError` for a backend that this build leaves out.
const Backend& backend_of(Device device);

inline Runtime& runtime_of(Device device) { return backend_of(device).runtime; }
inline Runtime& runtime_of(const Stream& stream) { return runtime_of(stream.device()); }
inline Operators& operators_of(const Stream& stream) {
  return backend_of(stream.device()).operators;
}

}  // namespace strew
