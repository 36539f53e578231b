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

/// A dense array in scratch.
class Temporary : Scratch, public View {
 public:
  Temporary(DType dtype, const Layout& dense, const Stream& stream)
      : Scratch(dense.count() * size_of(dtype), stream, runtime_of(stream)),
        View(Scratch::data(), dtype, dense, stream.device()) {}

  using View::data;
};

}  // namespace strew
