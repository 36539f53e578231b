#include "core/dtypes.h"

namespace strew {

std::string_view name_of(DType dtype) {
  constexpr std::array kNames{"bool",      "uint8",     "int8",       "int16",   "int32",
                              "int64",     "float16",   "bfloat16",   "float32", "float64",
                              "complex32", "complex64", "complex128", "bits8",   "bits16",
                              "bits32",    "bits64",    "bits128"};
  return kNames.at(static_cast<size_t>(dtype));
}

Value convert_value(const Value& value, DType from, DType to, bool conjugated) {
  return visit_dtype(from, [&]<typename From> {
    return visit_dtype(to, [&]<typename To> {
      const auto element = convert<To>(value.as<From>());
      return Value::of(conjugated ? conjugate(element) : element);
    });
  });
}

Value identity_of(Reduce reduce, DType dtype) {
  return visit_dtype(dtype, [&]<typename T> {
    return visit_reducer<T>(
        reduce, []<typename Op> { return Value::of(Op::template identity<Wide<T>>()); });
  });
}

}  // namespace strew
