// PyTorch's copies and fills. vk/copy.cpp has the cases that the drop-in leaves to PyTorch.
#include <ATen/MemoryOverlap.h>
#include <c10/util/TypeCast.h>

#include <cmath>
#include <limits>

#include "aten/copy.h"

namespace strew::bridge {
namespace {

bool has_short_floats(const Tensor& tensor) {
  const at::ScalarType part = c10::toRealValueType(tensor.scalar_type());
  return part == at::kHalf || part == at::kBFloat16;
}

/// A number out of range stays as it is, for strew to reject.
template <typename T>
double round_to(double x) {
  const float largest = std::numeric_limits<T>::max();
  return std::abs(x) < largest ? static_cast<float>(c10::convert<T>(x)) : x;
}

void run_copy(Call& call, const Tensor& self, const Tensor& src, bool /*non_blocking*/) {
  if (!casts_alike(self, src)) return call.decline(Reason::ForeignDType);
  call.check_no_partial_overlap(src);
  const View target = write(self);
  copy(target, read(src), call.stream());
}

void run_fill(Call& call, const Tensor& self, const at::Scalar& value) {
  fill(write(self), element_of(self, value), call.stream());
}

void run_fill_from(Call& call, const Tensor& self, const Tensor& value) {
  check_fill_value(call, value);
  if (!casts_alike(self, value)) return call.decline(Reason::ForeignDType);
  if (value.device() != self.device()) {
    if (is_opaque(value)) return call.decline(Reason::ForeignDType);
    // Checks the range, as PyTorch does.
    return fill(write(self), scalar_of(value.item()), call.stream());
  }
  if (at::has_internal_overlap(self) == at::MemOverlap::Yes) {
    call.reject(Reason::Overlap, "elements of self refer to a single memory location");
  }
  const View target = write(self);
  fill(target, read(value), call.stream());
}

void run_zero(Call& call, const Tensor& self) { zero(write(self), call.stream()); }

const Rows copy_rows{
    row<run_copy, Form::InPlace>("copy_", kCpuAndCuda, {Reason::ForeignDType}),
    row<run_fill, Form::InPlace>("fill_.Scalar", kCpuAndCuda, {Reason::ForeignDType}),
    row<run_fill_from, Form::InPlace>("fill_.Tensor", kCpuAndCuda,
                                      {Reason::ForeignDType, Reason::HostInput}),
    row<run_zero, Form::InPlace>("zero_", kEveryDevice, {Reason::ForeignDType}),
};

}  // namespace

// Opaque dtypes of one size look alike to strew, and PyTorch warns of a dropped imaginary part.
// strew reaches 16-bit floats through float32, as PyTorch 2.10 does, but newer releases round a
// float64 only once.
bool casts_alike(const Tensor& dst, const Tensor& src) {
  if (dst.scalar_type() == src.scalar_type()) return true;
  if (is_opaque(dst) || is_opaque(src) || (src.is_complex() && !dst.is_complex())) return false;
  constexpr double kJustPastATie = 1 + 0x1p-11 + 0x1p-30;
  return !has_short_floats(dst) || c10::toRealValueType(src.scalar_type()) != at::kDouble ||
         static_cast<float>(c10::convert<at::Half>(kJustPastATie)) == 1;
}

Scalar element_of(const Tensor& tensor, const at::Scalar& number) {
  if (!has_short_floats(tensor) || number.isIntegral(true)) return scalar_of(number);
  const auto round =
      tensor.scalar_type() == at::kBFloat16 ? round_to<at::BFloat16> : round_to<at::Half>;
  const c10::complex<double> x = number.toComplexDouble();
  if (number.isFloatingPoint()) return round(x.real());
  return std::complex(round(x.real()), tensor.is_complex() ? round(x.imag()) : x.imag());
}

void check_fill_value(const Call& call, const Tensor& value) {
  if (value.dim() == 0) return;
  call.reject(Reason::Shape, "value is ", value.sizes(), "; its rank must be 0");
}

void conjugate_in_copy(bool (*takes)(c10::DispatchKey key)) {
  using c10::DispatchKey;
  // (self, dtype, layout, device, pin_memory, non_blocking, memory_format)
  wrap_kernel(find_operator("_to_copy"), DispatchKey::Conjugate, [takes](const BoxedCall& call) {
    const auto arguments = call.arguments();
    const auto below =
        call.keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, DispatchKey::Conjugate);
    const DispatchKey next = below.remove(DispatchKey::BackendSelect).highestPriorityTypeId();
    const bool stays =
        arguments[3].isNone() || arguments[3].toDevice() == arguments[0].toTensor().device();
    stays&& takes(next) ? call.handle.redispatchBoxed(below, call.stack) : call.run_original();
  });
}

}  // namespace strew::bridge
