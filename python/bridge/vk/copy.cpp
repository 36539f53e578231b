// copy_ and fill_ with the cases that the drop-in leaves to PyTorch: other devices, lazy tensors
// and the casts that it words or rounds in its own way.
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#include "aten/copy.h"
#include "strew/detail/math/elementwise.h"
#include "vk/vk.h"

namespace strew::bridge::vk {
namespace {

/// Whether equal values are the same bits in both, but for a lazy negation.
bool have_same_bits(const Tensor& a, const Tensor& b) {
  return a.scalar_type() == b.scalar_type() && a.is_conj() == b.is_conj();
}

/// The library casts on the device and sends the host's dtype over the bus. That pays if it is the
/// narrower one. float64 is left to the host, since not every device has it.
bool crosses_directly(const Tensor& dst, const Tensor& src) {
  const auto& [device, host] = is_on_vk(dst) ? std::tie(dst, src) : std::tie(src, dst);
  if (!host.is_cpu() || dst.is_neg() != src.is_neg()) return false;
  if (have_same_bits(dst, src)) return true;
  if (!is_aligned(dst) || !is_aligned(src) || is_opaque(dst)) return false;
  const auto is_double = [](const Tensor& tensor) {
    return c10::toRealValueType(tensor.scalar_type()) == at::kDouble;
  };
  return dst.scalar_type() == src.scalar_type() ||
         (casts_alike(dst, src) && host.itemsize() <= device.itemsize() && !is_double(dst) &&
          !is_double(src));
}

void copy_between_devices(const Tensor& dst, const Tensor& src) {
  if (crosses_directly(dst, src)) {
    transfer(dst, src);
  } else if (is_on_vk(src)) {
    dst.copy_(download(src));
  } else {
    const Tensor distinct = without_repeats(src);
    const Tensor staged = at::empty_like(distinct, dst.options().device(at::kCPU));
    take_lazy_flags(staged, dst);
    transfer(dst, staged.copy_(distinct).expand(src.sizes()));
  }
}

void copy_negated(const Tensor& dst, const Tensor& src, at::ScalarType dtype, const Call& call) {
  const Tensor held = call.empty(src.sizes(), dtype);
  copy(write(held), read(src), call.stream());
  math::map(write(held), math::Op::Negate, dtype_of(dtype), std::array<math::Term, 1>{read(held)},
            call.stream());
  copy(write(dst), read(held), call.stream());
}

void copy_within_device(const Call& call, const Tensor& dst, const Tensor& src) {
  if (dst.scalar_type() != src.scalar_type() && (is_opaque(dst) || is_opaque(src))) {
    call.reject(Reason::ForeignDType, "strew has no cast from ", src.scalar_type(), " to ",
                dst.scalar_type());
  }
  if (dst.numel() != 0 && !(is_aligned(dst) && is_aligned(src))) {
    call.reject(Reason::Unaligned, "strew takes no unaligned tensor");
  }
  if (src.is_complex() && !dst.is_complex() && dst.scalar_type() != at::kBool) {
    TORCH_WARN_ONCE("Casting complex values to real discards the imaginary part");
  }
  if (dst.is_neg() == src.is_neg()) return copy(write(dst), read(src), call.stream());
  const Tensor& negated = dst.is_neg() ? dst : src;
  if (is_opaque(negated)) {
    call.reject(Reason::Lazy, "strew cannot negate ", negated.scalar_type());
  }
  copy_negated(dst, src, negated.scalar_type(), call);
}

void run_copy(Call& call, const Tensor& self, const Tensor& src, bool /*non_blocking*/) {
  TORCH_CHECK(!self._is_zerotensor(), "ZeroTensors are immutable; clone this one first");
  if (src._is_zerotensor()) return void(self.zero_());
  if (self.device() != src.device()) return copy_between_devices(self, src);
  call.check_no_partial_overlap(src);
  copy_within_device(call, self, src);
}

void run_fill(Call& call, const Tensor& self, const at::Scalar& value) {
  if (!is_opaque(self)) return fill(write(self), element_of(self, value), call.stream());
  const Tensor element = at::empty({}, self.options().device(at::kCPU));
  fill(write(self), read(element.fill_(value)), call.stream());
}

void run_fill_from(Call& call, const Tensor& self, const Tensor& value) {
  check_fill_value(call, value);
  if (value.device() == self.device()) return copy_within_device(call, self, value);
  self.fill_(value.item());
}

constexpr Reasons kAnyTensor{Reason::Devices, Reason::Lazy, Reason::Unaligned};

const Rows copy_rows{
    row<run_copy, Form::InPlace>("copy_", kVk, kAnyTensor),
    row<run_fill, Form::InPlace>("fill_.Scalar", kVk),
    row<run_fill_from, Form::InPlace>("fill_.Tensor", kVk, kAnyTensor),
};

}  // namespace

void transfer(const Tensor& dst, const Tensor& src) {
  const Host host((is_on_vk(dst) ? dst : src).device());
  translating([&] {
    have_same_bits(dst, src) ? copy_bits(dst, src, host.stream())
                             : copy(write(dst), read(src), host.stream());
  });
}

Tensor download(const Tensor& tensor) {
  check_usable(tensor);
  const Tensor distinct = without_repeats(tensor);
  const Tensor mirror = at::empty_like(distinct, distinct.options().device(at::kCPU));
  take_lazy_flags(mirror, tensor);
  tensor._is_zerotensor() ? void(mirror.zero_()) : transfer(mirror, distinct);
  return distinct.is_same(tensor) ? mirror : mirror.expand(tensor.sizes());
}

}  // namespace strew::bridge::vk
