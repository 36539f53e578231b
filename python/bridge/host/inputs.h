#pragma once

#include <ATen/core/function_schema.h>

#include "host/tensors.h"

namespace strew::bridge {

/// A boxed call's arguments, by their names in its schema.
class Inputs {
 public:
  Inputs(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> values)
      : schema_(schema), values_(values) {}

  const c10::IValue& operator[](std::string_view name) const {
    return values_[schema_.argumentIndexWithName(name).value()];
  }
  /// Undefined for None.
  Tensor tensor(std::string_view name) const { return tensor_in((*this)[name]); }
  std::string_view text(std::string_view name) const { return (*this)[name].toStringView(); }
  bool flag(std::string_view name) const { return (*this)[name].toBool(); }
  int64_t integer(std::string_view name) const { return (*this)[name].toInt(); }
  c10::SymInt size(std::string_view name) const { return (*this)[name].toSymInt(); }
  std::optional<c10::SymInt> optional_size(std::string_view name) const {
    return (*this)[name].isNone() ? std::nullopt : std::optional(size(name));
  }

  static Tensor tensor_in(const c10::IValue& value) {
    return value.isTensor() ? value.toTensor() : Tensor();
  }

 private:
  const c10::FunctionSchema& schema_;
  c10::ArrayRef<c10::IValue> values_;
};

}  // namespace strew::bridge
