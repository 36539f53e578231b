// One call from PyTorch's dispatcher, as the screen and a handler see it.
#pragma once

#include <ATen/core/IListRef.h>
#include <ATen/core/List.h>

#include "host/host.h"
#include "table/errors.h"

namespace strew::bridge {

using OptionalTensors = c10::List<OptionalTensor>;

/// Finds the tensors among a call's arguments. It only points to them, because copying a tensor
/// that Python holds may take Python's lock.
struct Arguments {
  struct Found {
    const Tensor* tensor;
    size_t position;  ///< In the schema.
  };

  template <typename T>
  [[gnu::noinline]] void add(T& argument, size_t position) {
    using Type = std::remove_const_t<T>;
    if constexpr (std::is_same_v<Type, Tensor>) {
      if constexpr (!std::is_const_v<T>) outs.push_back(&argument);
      if (argument.defined()) tensors.push_back({&argument, position});
    } else if constexpr (std::is_same_v<Type, OptionalTensor>) {
      if (argument) add(std::as_const(*argument), position);
    } else if constexpr (std::is_same_v<Type, at::TensorList> ||
                         std::is_same_v<Type, at::ITensorListRef>) {
      for (const Tensor& tensor : argument) add(tensor, position);
    } else if constexpr (std::is_same_v<Type, OptionalTensors>) {
      for (const auto& item : argument) {
        if (item.get().isTensor()) add(item.get().toTensor(), position);
      }
    } else if constexpr (std::is_same_v<Type, at::Scalar>) {
      has_huge_integer |= argument.type() == at::kUInt64;
    } else if constexpr (std::is_same_v<Type, std::optional<c10::Device>>) {
      device = argument;
    }
  }

  /// The same for a boxed argument, but for numbers on the host.
  void add_boxed(const c10::IValue& argument, size_t position, bool is_written);

  c10::SmallVector<Found, 6> tensors;
  /// Those that take the results: `self` in the in-place form, or each `out`.
  c10::SmallVector<const Tensor*, 2> outs;
  /// A factory's argument.
  std::optional<c10::Device> device;
  bool has_huge_integer = false;
};

class Call final : public Host {
 public:
  static constexpr size_t kMostResults = 4;

  /// With `resizes`, a misshapen `out` is no reason to refuse. A late bad index names `blamed`.
  Call(std::string_view op, const Arguments& arguments, c10::Device device, bool resizes,
       const char* blamed)
      : Host(device, blamed), op_(op), arguments_(arguments), resizes_(resizes) {}

  /// Refuses the call, which must have written nothing that PyTorch would read.
  [[noreturn, gnu::cold]] void reject(Reason reason, const auto&... words) const {
    throw Rejection(reason, c10::str(op_, ": ", words...));
  }
  /// The same with no exception, for what valid programs do often. The handler must then return.
  void decline(Reason reason) { declined_ = reason; }
  Reason declined() const { return declined_; }

  /// `dim` of `tensor`, counted from the front.
  int dim(int64_t dim, const Tensor& tensor) const;
  /// The reduction that `name` spells, which must be among `names`.
  Reduce reduction(std::string_view name, std::initializer_list<std::string_view> names) const;
  /// The library cannot tell opaque dtypes of one size apart.
  void check_same_dtype(const char* name, const Tensor& a, const char* other,
                        const Tensor& b) const;
  /// Of each given result and `input`, which may be the very same elements.
  void check_no_partial_overlap(const Tensor& input) const;
  /// The same, where they may not.
  void check_no_overlap(const Tensor& input) const;
  /// For the operators that warn of writing to an expanded tensor, and then do it.
  void check_not_expanded(const Tensor& tensor) const;

  /// That of the first `out`, if the call has one.
  std::optional<at::ScalarType> out_dtype() const {
    return arguments_.outs.empty() ? std::nullopt
                                   : std::optional(arguments_.outs[0]->scalar_type());
  }
  /// The next result, in any form: a new tensor, `self`, or an `out`. An empty `out` is resized,
  /// and then has `strides` as a new tensor does. None means row-major.
  const Tensor& result(at::IntArrayRef shape, at::ScalarType dtype, at::IntArrayRef strides = {});
  /// Calls `visit(out, result)` for each misshapen `out`, which `result` has left as it was.
  void for_each_misshapen(const auto& visit) const {
    for (size_t i = 0; i < std::min(results_, arguments_.outs.size()); ++i) {
      if (made_[i].defined()) visit(*arguments_.outs[i], made_[i]);
    }
  }

  /// `tensor` or, if that is unaligned, a copy that lasts as long as the call.
  Tensor aligned(const Tensor& tensor);
  ConstView read_aligned(const Tensor& tensor) {
    return is_aligned(tensor) ? read(tensor) : read(aligned(tensor));
  }
  /// `tensor` or, if that is on the host and the call is not, such a copy on the call's device.
  ConstView read_uploaded(const Tensor& tensor);
  /// The same, but a tensor on the host must be empty or have rank 0.
  ConstView read_here(const Tensor& tensor);

 private:
  std::string_view op_;
  const Arguments& arguments_;
  bool resizes_;
  Reason declined_ = Reason::None;
  size_t results_ = 0;
  std::array<Tensor, kMostResults> made_;
  std::vector<Tensor> copies_;
};

}  // namespace strew::bridge
