#pragma once

#include "protocols.h"

namespace strew::arrays {

class CuPy final : public Maker {
 public:
  CuPy() noexcept : Maker("cupy", "ndarray") {}

  nb::object admit(const Argument& array, Access /*access*/) const override {
    return nb::borrow(array.value);
  }

  Memory memory_of(const Argument& array) const override {
    Memory memory = unpack(array, array.value.attr("__dlpack__")("stream"_a = -1));
    // Up to 13.3, its export puts all managed memory on GPU 0.
    memory.device = Device::cuda(nb::cast<int>(array.value.attr("device").attr("id")));
    // CuPy's export rounds odd strides, and has garbled negative ones (cupy/cupy#10172).
    int d = 0;
    for (const nb::handle stride : nb::tuple(array.value.attr("strides"))) {
      memory.byte_strides[d++] = nb::cast<int64_t>(stride);
    }
    return memory;
  }

  nb::object convert(nb::handle array, nb::handle dtype) const override {
    return within(nb::getattr(array, "device"), [&] { return Library::convert(array, dtype); });
  }
  void order_before(nb::handle array, const Stream& stream) const override {
    within(gpu(stream.device()), [&] { return export_for(array, stream); });
  }

  nb::object empty(Ints shape, Element element, Device device) const override {
    return within(gpu(device),
                  [&] { return module().attr("empty")(tuple_of(shape), element.name); });
  }
  nb::object from_list(nb::handle list, Device device) const override {
    return within(gpu(device), [&] { return module().attr("asarray")(list); });
  }
  Stream current_stream(Device device) const override {
    const nb::object stream = module().attr("cuda").attr("get_current_stream")(device.index);
    return stream_at(device, stream.attr("ptr"));
  }

 private:
  nb::object gpu(Device device) const { return module().attr("cuda").attr("Device")(device.index); }
};

}  // namespace strew::arrays
