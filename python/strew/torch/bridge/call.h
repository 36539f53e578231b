#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <climits>

#include "host.h"
#include "reason.h"
#include "strew/error.h"

namespace strew::bridge {

/// Where an overload puts its result.
enum class Form : uint8_t { Functional, InPlace, Out };

inline Form form_of(const c10::FunctionSchema& schema) {
  if (schema.arguments().back().is_out()) return Form::Out;
  return schema.is_mutable() ? Form::InPlace : Form::Functional;
}

/// One call from PyTorch's dispatcher, in any form. Its first argument is a tensor.
class Call {
 public:
  Call(const char* op, c10::ArrayRef<c10::IValue> arguments, Form form, c10::Device device)
      : op_(op),
        inputs_(arguments.slice(0, arguments.size() - (form == Form::Out ? 1 : 0))),
        form_(form),
        host_(device) {
    if (form != Form::Functional)
      result_ = (form == Form::Out ? arguments.back() : inputs_[0]).toTensor();
  }

  /// The arguments but `out`.
  size_t count() const { return inputs_.size(); }
  const c10::IValue& operator[](size_t i) const { return inputs_[i]; }
  const at::Tensor& tensor(size_t i) const { return inputs_[i].toTensor(); }
  int dim(size_t i) const {
    return static_cast<int>(std::clamp<int64_t>(inputs_[i].toInt(), INT_MIN, INT_MAX));
  }

  bool in_place() const { return form_ == Form::InPlace; }
  const Stream& stream() const { return host_.stream(); }

  /// Throws one of the library's errors, for arguments that only PyTorch's rules forbid.
  template <typename E>
  [[noreturn, gnu::cold]] void reject(const auto&... words) const {
    throw E(c10::str(op_, ": ", words...));
  }

  /// Makes the result a new row-major tensor, or fits the given one to `shape` if it is empty.
  /// PyTorch would warn as it resized any other.
  Reason prepare_result(at::IntArrayRef shape, at::ScalarType dtype) {
    if (form_ == Form::Functional) {
      result_ = host_.empty(shape, dtype);
    } else if (result_.scalar_type() != dtype) {
      reject<DTypeError>("out is ", result_.scalar_type(), "; it must be ", dtype);
    } else if (result_.sizes() != shape) {
      if (result_.numel() != 0) return Reason::Resize;
      result_.resize_(shape);
    }
    return Reason::None;
  }
  /// Undefined in the functional form, until it is prepared.
  const at::Tensor& result() const { return result_; }
  View out() const { return write(result_); }
  at::Tensor take_result() { return std::move(result_); }

 private:
  const char* op_;
  c10::ArrayRef<c10::IValue> inputs_;
  Form form_;
  Host host_;
  at::Tensor result_;
};

}  // namespace strew::bridge
