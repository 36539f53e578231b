#pragma once

#include "plan/backend.h"

namespace strew {

/// Throws `DeviceError` for a backend that this build leaves out.
Backend& backend_of(Device device);

inline Backend& backend_of(const Stream& stream) { return backend_of(stream.device()); }

}  // namespace strew
