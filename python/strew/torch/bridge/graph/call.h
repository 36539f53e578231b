#pragma once

#include "../host.h"
#include "strew/detail/grouping.h"

namespace strew::bridge::graph {

using at::Tensor;
using OptionalTensor = std::optional<Tensor>;

/// One call of an operator of ours, on the device of its first tensor.
class Call {
 public:
  explicit Call(const Tensor& first) : host_(usable(first.device())) {}

  const Stream& stream() const { return host_.stream(); }

  ConstView read(const Tensor& tensor) const {
    TORCH_CHECK_VALUE(tensor.device() == host_.device(), "strew: one tensor is on ", host_.device(),
                      " and another on ", tensor.device(), "; they must be on one device");
    check_usable(tensor);
    return bridge::read(tensor);
  }

  /// Row-major and uninitialised.
  Tensor allocate(at::IntArrayRef shape, at::ScalarType dtype) const {
    return host_.empty(shape, dtype);
  }
  /// In the shape of `like`, but for `size` along `dim`.
  Tensor allocate(const Tensor& like, int64_t dim, int64_t size) const {
    at::DimVector shape(like.sizes());
    shape[c10::maybe_wrap_dim(dim, like.dim(), false)] = size;
    return allocate(shape, like.scalar_type());
  }

  /// From the results of the operator `group`, in any shape.
  Grouping grouping(const Tensor& members, const Tensor& labels, int64_t size) const {
    TORCH_CHECK_VALUE(members.scalar_type() == at::kLong && labels.scalar_type() == at::kInt &&
                          members.is_contiguous() && labels.is_contiguous() &&
                          members.numel() == labels.numel(),
                      "strew: these are not the tensors of a Grouping");
    const ConstView index(read(labels).data(), DType::Int32, Layout({labels.numel()}),
                          stream().device());
    return detail::GroupingAccess::borrow(read(members), index, size);
  }

 private:
  static c10::Device usable(c10::Device device) {
    const bool is_ours = device.is_cuda()
                             ? cuda_stream_getter() != nullptr
                             : device.is_cpu() || c10::get_privateuse1_backend() == "vk";
    TORCH_CHECK_VALUE(is_ours, "strew runs on the CPU, on CUDA and on \"vk\", but a tensor is on ",
                      device);
    return device;
  }

  Host host_;
};

/// `kKernel`, with the library's errors as PyTorch's. A failure of the device stays a RuntimeError.
template <auto kKernel>
struct Translated;

template <typename Result, typename... Arguments, Result (*kKernel)(Arguments...)>
struct Translated<kKernel> {
  static Result run(Arguments... arguments) try {
    return kKernel(arguments...);
  } catch (const IndexError& error) {
    TORCH_CHECK_INDEX(false, error.what());
  } catch (const DTypeError& error) {
    TORCH_CHECK_TYPE(false, error.what());
  } catch (const MemoryError& error) {
    TORCH_CHECK_WITH(OutOfMemoryError, false, error.what());
  } catch (const DeviceError& error) {
    TORCH_CHECK(false, error.what());
  } catch (const Error& error) {
    TORCH_CHECK_VALUE(false, error.what());
  }
};

}  // namespace strew::bridge::graph
