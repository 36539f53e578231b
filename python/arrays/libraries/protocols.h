// The protocols that the libraries share: contexts, DLPack and streams.
#pragma once

#include "../library.h"

namespace strew::arrays {

using namespace nb::literals;

/// Python's `with context: return make()`.
template <typename Make>
nb::object within(nb::handle context, Make make) {
  const auto leave = [&] { context.attr("__exit__")(nb::none(), nb::none(), nb::none()); };
  context.attr("__enter__")();
  nb::object made;
  try {
    made = make();
  } catch (...) {
    leave();
    throw;
  }
  leave();
  return made;
}

inline bool is_true(nb::handle value) { return value.is(Py_True); }

/// DLPack calls CUDA's legacy default stream 1. It stands in for the per-thread one, 2, which
/// PyTorch refuses and which waits for it anyway.
inline nb::object export_for(nb::handle array, const Stream& stream) {
  const auto handle = reinterpret_cast<uintptr_t>(stream.handle());
  return array.attr("__dlpack__")("stream"_a = handle <= 2 ? 1 : handle);
}

inline Stream stream_at(Device device, nb::handle address) {
  return Stream(device, reinterpret_cast<void*>(nb::cast<uintptr_t>(address)));
}

inline Memory unpack(const Argument& array, nb::handle capsule) {
  Memory memory;
  const auto& loan = memory.loan = nb::cast<nb::ndarray<nb::ro>>(capsule);
  switch (loan.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value: break;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: memory.device = Device::cuda(loan.device_id()); break;
    default: array.reject<ValueError>("is on neither the CPU nor an NVIDIA GPU");
  }
  if (loan.ndim() > kMaxRank) {
    array.reject<ShapeError>("has rank {}; the limit is {}", loan.ndim(), kMaxRank);
  }
  memory.data = const_cast<void*>(loan.data());
  for (size_t d = 0; d < loan.ndim(); ++d) {
    memory.shape.push_back(loan.shape(d));
    memory.byte_strides.push_back(loan.stride(d) * loan.itemsize());
  }
  return memory;
}

}  // namespace strew::arrays
