#pragma once

#include "protocols.h"

namespace strew::arrays {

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

}  // namespace strew::arrays
