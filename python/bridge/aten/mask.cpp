// PyTorch's operators that follow a mask.
#include "aten/mask.h"

#include "aten/copy.h"
#include "strew/detail/indexing.h"

namespace strew::bridge {
namespace {

ConstView read_mask(Call& call, const Tensor& mask) {
  if (mask.scalar_type() != at::kBool) {
    call.reject(Reason::WrongDType, "mask is ", mask.scalar_type(), "; it must be Bool");
  }
  return call.read_here(mask);
}

const Tensor& run_nonzero(Call& call, const Tensor& self) {
  const Tensor* out = nullptr;
  const auto allocate = [&](int64_t length) {
    const int64_t pitch = self.is_cuda() ? std::max<int64_t>(length, 1) : length;
    return write(*(out = &call.result({length, self.dim()}, at::kLong, {1, pitch})));
  };
  call.check_no_overlap(self);
  detail::nonzero(read(self), std::cref(allocate), call.stream());
  return *out;
}

void run_masked_scatter(Call& call, const Tensor& self, const Tensor& mask, const Tensor& source) {
  call.check_same_dtype("self", self, "source", source);
  const View target = write(self);
  const Tensor list = source.reshape(-1);
  masked_scatter(target, read_mask(call, mask), call.read_here(list), call.stream());
}

void run_masked_fill(Call& call, const Tensor& self, const Tensor& mask, const at::Scalar& value) {
  call.check_not_expanded(self);
  const View target = write(self);
  masked_fill(target, read_mask(call, mask), element_of(self, value), call.stream());
}

const Rows mask_rows{
    row<run_nonzero>("nonzero", kEveryDevice),
    row<run_nonzero, Form::Out>("nonzero.out", kEveryDevice),
    row<run_masked_select>("masked_select", kEveryDevice, kUploads),
    row<run_masked_select, Form::Out>("masked_select.out", kEveryDevice, kUploads),
    row<run_masked_scatter, Form::InPlace>("masked_scatter_", kEveryDevice, kUploads),
    row<run_masked_fill, Form::InPlace>("masked_fill_.Scalar", kEveryDevice, kUploads),
    row<run_masked_fill_from, Form::InPlace>("masked_fill_.Tensor", kEveryDevice, kUploads),
};

}  // namespace

const Tensor& run_masked_select(Call& call, const Tensor& self, const Tensor& mask) {
  const Tensor* out = nullptr;
  const auto allocate = [&](int64_t length) {
    return write(*(out = &call.result({length}, self.scalar_type())));
  };
  call.check_no_overlap(self);
  call.check_no_overlap(mask);
  detail::masked_select(read(self), read_mask(call, mask), std::cref(allocate), call.stream());
  return *out;
}

void run_masked_fill_from(Call& call, const Tensor& self, const Tensor& mask, const Tensor& value) {
  check_fill_value(call, value);
  if (!is_element_of(self, value)) return run_masked_fill(call, self, mask, value.item());
  call.check_not_expanded(self);
  const View target = write(self);
  masked_fill(target, read_mask(call, mask), read(value), call.stream());
}

}  // namespace strew::bridge
