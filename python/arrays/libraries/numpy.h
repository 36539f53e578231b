#pragma once

#include "protocols.h"

namespace strew::arrays {

class NumPy final : public Maker {
 public:
  NumPy() noexcept : Maker("numpy", "ndarray") {}

  nb::object admit(const Argument& array, Access access) const override {
    if (!array.value.type().is(type())) check_subclass(array);
    const nb::handle dtype = fields_of(array.value).dtype;
    if (is_native(dtype)) return nb::borrow(array.value);
    if (access == Access::Write) {
      array.reject<ValueError>("is byte-swapped ({}), so it cannot be written", dtype);
    }
    return convert(array.value, dtype.attr("newbyteorder")("="));
  }

  nb::object dtype_of(nb::handle array) const override {
    return nb::borrow(fields_of(array).dtype);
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
    static nb::handle make;
    if (!make.is_valid()) make = nb::object(module().attr("empty")).release();
    return make(tuple_of(shape), dtype_named(element.name));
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

  /// The same for `PyArray_Descr`.
  struct DTypeFields {
    PyObject head;
    PyObject* scalar_type;
    char kind, code, byte_order;
  };

  static bool is_native(nb::handle dtype) {
    const char order = reinterpret_cast<DTypeFields*>(dtype.ptr())->byte_order;
    return order == '=' || order == '|' || is_true(dtype.attr("isnative"));
  }

  /// NumPy would parse the name again for each array.
  nb::object dtype_named(nb::handle name) const {
    static const nb::handle known = nb::dict().release();
    if (PyObject* const found = PyDict_GetItem(known.ptr(), name.ptr())) return nb::borrow(found);
    nb::object dtype = module().attr("dtype")(name);
    known[name] = dtype;
    return dtype;
  }

  void check_subclass(const Argument& array) const {
    if (!derives(array.value, type())) array.reject_type("an array itself, not a proxy for one");
    if (is_instance(array.value, "numpy.ma", "MaskedArray")) {
      array.reject<DTypeError>("is a masked array, and strew has no masks; pass its .filled()");
    }
    // Such a class gives its elements a meaning of its own, such as a unit.
    for (const char* hook : {"__array_function__", "__array_ufunc__"}) {
      if (array.value.type().attr(hook).is(type().attr(hook))) continue;
      array.reject<DTypeError>(
          "is a {}, which redefines NumPy's functions; for its bare numbers, pass np.asarray({})",
          nb::type_name(array.value.type()), array.name);
    }
  }

  static const Fields& fields_of(nb::handle array) {
    return *reinterpret_cast<Fields*>(array.ptr());
  }
};

}  // namespace strew::arrays
