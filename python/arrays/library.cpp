#include "library.h"

#include <array>

namespace strew::arrays {
namespace {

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

bool is_true(nb::handle value) { return value.is(Py_True); }

/// DLPack calls CUDA's default stream 1.
nb::object export_for(nb::handle array, const Stream& stream) {
  const auto handle = reinterpret_cast<uintptr_t>(stream.handle());
  return array.attr("__dlpack__")("stream"_a = handle == 0 ? 1 : handle);
}

Stream stream_at(Device device, nb::handle address) {
  return Stream(device, reinterpret_cast<void*>(nb::cast<uintptr_t>(address)));
}

Memory unpack(const Argument& array, nb::handle capsule) {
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

class NumPy final : public Maker {
 public:
  NumPy() noexcept : Maker("numpy", "ndarray") {}

  nb::object admit(const Argument& array, Access access) const override {
    if (!array.value.type().is(type())) check_subclass(array);
    const nb::handle dtype = fields_of(array.value).dtype;
    if (is_true(dtype.attr("isnative"))) return nb::borrow(array.value);
    if (access == Access::Write) {
      array.reject<ValueError>("is byte-swapped ({}), so it cannot be written", dtype);
    }
    return convert(array.value, dtype.attr("newbyteorder")("="));
  }

  // NumPy's DLPack refuses bfloat16 and odd strides, and before 2.1 whatever is read-only.
  Memory memory_of(const Argument& array) const override {
    const auto& found = fields_of(array.value);
    Memory memory;
    memory.data = found.data;
    memory.writable = (found.flags & Fields::kWritable) != 0;
    for (int d = 0; d < found.rank; ++d) {
      memory.shape.push_back(found.shape[d]);
      memory.byte_strides.push_back(found.strides[d]);
    }
    return memory;
  }

  nb::object empty(Ints shape, Element element, Device /*device*/) const override {
    return module().attr("empty")(tuple_of(shape), element.name);
  }
  nb::object from_list(nb::handle list, Device /*device*/) const override {
    return module().attr("asarray")(list);
  }
  Stream current_stream(Device /*device*/) const override { return {}; }

 private:
  /// The start of `PyArrayObject`, which every compiled user of NumPy 1 and 2 reads in place.
  struct Fields {
    static constexpr int kWritable = 0x400;

    PyObject head;
    void* data;
    int rank;
    const intptr_t *shape, *strides;
    PyObject *base, *dtype;
    int flags;
  };

  void check_subclass(const Argument& array) const {
    if (!derives(array.value, type())) array.reject_type("an array itself, not a proxy for one");
    if (is_instance(array.value, "numpy.ma", "MaskedArray")) {
      array.reject<DTypeError>("is a masked array, and strew has no masks; pass its .filled()");
    }
  }

  static const Fields& fields_of(nb::handle array) {
    return *reinterpret_cast<Fields*>(array.ptr());
  }
};

class PyTorch final : public Maker {
 public:
  PyTorch() noexcept : Maker("torch", "Tensor") {}

  nb::object admit(const Argument& array, Access access) const override {
    const nb::handle tensor = array.value;
    check_plain(array);
    check_no_gradient(array);
    // Now rather than afterwards, since a call that meets a bad index may have written too.
    if (access == Access::Write) autograd("graph").attr("increment_version")(tensor);
    return is_true(tensor.attr("is_neg")()) ? tensor.attr("resolve_neg")() : nb::borrow(tensor);
  }

  // Unlike `Tensor.__dlpack__`, this takes lazy conjugates, parameters and any GPU's tensors.
  Memory memory_of(const Argument& array) const override {
    Memory memory = unpack(array, module().attr("to_dlpack")(array.value));
    // Fake, distributed and freed tensors export their offset from a null pointer.
    const auto offset = nb::cast<uintptr_t>(array.value.attr("storage_offset")());
    if (memory.loan.size() != 0 &&
        reinterpret_cast<uintptr_t>(memory.data) == offset * memory.loan.itemsize()) {
      array.reject<ValueError>("has no memory of its own; it must be a plain tensor");
    }
    memory.conjugate = is_true(array.value.attr("is_conj")());
    return memory;
  }

  nb::object convert(nb::handle array, nb::handle dtype) const override {
    return array.attr("to")("dtype"_a = dtype, "copy"_a = true);
  }

  // An export orders the whole current stream, so an empty tensor stands for any.
  void order_before(nb::handle array, const Stream& stream) const override {
    within(module().attr("cuda").attr("device")(stream.device().index),
           [&] { return export_for(array.attr("new_empty")(0), stream); });
  }

  nb::object empty(Ints shape, Element element, Device device) const override {
    return module().attr("empty")(tuple_of(shape), "dtype"_a = module().attr(element.name),
                                  "device"_a = name_of(device).c_str());
  }
  nb::object from_list(nb::handle list, Device device) const override {
    return module().attr("tensor")(list, "device"_a = name_of(device).c_str());
  }
  Stream current_stream(Device device) const override {
    const nb::object stream = module().attr("cuda").attr("current_stream")(device.index);
    return stream_at(device, stream.attr("cuda_stream"));
  }

 private:
  nb::object autograd(const char* part) const { return module().attr("autograd").attr(part); }

  void check_plain(const Argument& array) const {
    const nb::handle tensor = array.value;
    if (!is_true(tensor.attr("is_cpu")) && !is_true(tensor.attr("is_cuda"))) {
      array.reject<ValueError>("is on {}; it must be on the CPU or an NVIDIA GPU",
                               tensor.attr("device"));
    }
    if (!tensor.attr("layout").is(module().attr("strided"))) {
      array.reject<DTypeError>("has layout {}; it must be dense", tensor.attr("layout"));
    }
    if (is_true(tensor.attr("is_nested"))) array.reject<DTypeError>("is nested; it must be dense");
  }

  void check_no_gradient(const Argument& array) const {
    const char* need = nullptr;
    if (is_true(array.value.attr("requires_grad")) && is_true(module().attr("is_grad_enabled")())) {
      need = "requires grad";
    } else if (!autograd("forward_ad").attr("unpack_dual")(array.value).attr("tangent").is_none()) {
      need = "has a forward-mode tangent";
    }
    if (need == nullptr) return;
    array.reject<ValueError>(
        "{}, but this function records no gradient; pass {}.detach(), or call "
        "strew.torch.enable() and use PyTorch's own operator",
        need, array.name);
  }
};

class CuPy final : public Maker {
 public:
  CuPy() noexcept : Maker("cupy", "ndarray") {}

  nb::object admit(const Argument& array, Access /*access*/) const override {
    return nb::borrow(array.value);
  }

  Memory memory_of(const Argument& array) const override {
    Memory memory = unpack(array, array.value.attr("__dlpack__")("stream"_a = -1));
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

class Jax final : public Library {
 public:
  Jax() noexcept : Library("jax", "Array") {}

  nb::object admit(const Argument& array, Access access) const override {
    if (access == Access::Write) {
      array.reject<DTypeError>("is a JAX array, which is immutable, so it cannot be written");
    }
    return nb::borrow(array.value);
  }
  Memory memory_of(const Argument& array) const override {
    return unpack(array, array.value.attr("__dlpack__")());
  }
};

const NumPy numpy;
const PyTorch pytorch;
const CuPy cupy;
const Jax jax;

}  // namespace

nb::tuple tuple_of(Ints shape) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(shape)));
  if (!tuple.is_valid()) nb::raise_python_error();
  for (int d = 0; d < std::ssize(shape); ++d) {
    PyTuple_SET_ITEM(tuple.ptr(), d, nb::cast(shape[d]).release().ptr());
  }
  return tuple;
}

const Library* Library::of(nb::handle value) {
  for (const Library* library : std::array<const Library*, 4>{&numpy, &pytorch, &cupy, &jax}) {
    if (library->owns(value)) return library;
  }
  return nullptr;
}

const Maker& Maker::usual_on(Device device) {
  if (device == Device::cpu()) return numpy;
  return cupy;
}

nb::object Library::convert(nb::handle array, nb::handle dtype) const {
  return array.attr("astype")(dtype);
}

void Library::order_before(nb::handle array, const Stream& stream) const {
  export_for(array, stream);
}

nb::handle Library::module() const {
  if (!module_.is_valid()) module_ = nb::module_::import_(module_name_).release();
  return module_;
}

bool Library::owns(nb::handle value) const {
  if (!type_.is_valid()) type_ = find_loaded(module_name_, type_name_).release();
  return type_.is_valid() && nb::isinstance(value, type_);
}

}  // namespace strew::arrays
