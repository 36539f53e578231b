// `torch.autocast("vk")`, by PyTorch's own lists of operators for CUDA.
#include <ATen/autocast_mode.h>

#include "vk/vk.h"

namespace strew::bridge::vk {
namespace {

constexpr auto kAutocast = c10::DispatchKey::AutocastPrivateUse1;

/// What becomes of a call's floats.
enum class Cast : uint8_t { ToLower, ToFloat32, ToWidest, ResultToFloat32 };

template <Cast kCast>
void autocast(const c10::OperatorHandle& handle, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard once(kAutocast);
  const std::span given = std::span(*stack).last(handle.schema().arguments().size());
  if constexpr (kCast == Cast::ResultToFloat32) {
    c10::IValue& dtype = given[*handle.schema().argumentIndexWithName("dtype")];
    if (dtype.isNone() && at::autocast::is_eligible(given[0].toTensor(), kType)) dtype = at::kFloat;
  } else {
    at::ScalarType dtype =
        kCast == Cast::ToFloat32 ? at::kFloat : at::autocast::get_autocast_dtype(kType);
    for (const c10::IValue& value : given) {
      if (kCast == Cast::ToWidest && value.isTensor())
        dtype = at::autocast::prioritize(dtype, value.toTensor(), kType);
    }
    for (c10::IValue& value : given) {
      value = map_tensors(value, [&](const Tensor& tensor) {
        return at::autocast::cached_cast(dtype, tensor, kType);
      });
    }
  }
  handle.callBoxed(stack);
}

}  // namespace

void register_autocast() {
  new_library("_", kAutocast).fallback(torch::CppFunction::makeFallthrough());
  torch::Library& aten = new_library("aten", kAutocast);
  const auto add = [&]<Cast kCast>(std::initializer_list<const char*> names) {
    for (const char* name : names)
      aten.impl(name, torch::CppFunction::makeFromBoxedFunction<autocast<kCast>>());
  };
#define STREW_NAME(name, ...) (#name __VA_OPT__("." #__VA_ARGS__)),
  add.operator()<Cast::ToLower>({AT_FORALL_LOWER_PRECISION_FP(STREW_NAME)});
  add.operator()<Cast::ToFloat32>(
      {AT_FORALL_FP32(STREW_NAME) "norm.Scalar", "norm.ScalarOpt_dim", "binary_cross_entropy"});
  add.operator()<Cast::ToWidest>({AT_FORALL_PROMOTE(STREW_NAME)});
  add.operator()<Cast::ResultToFloat32>({AT_FORALL_FP32_SET_OPT_DTYPE(STREW_NAME)});
#undef STREW_NAME
}

}  // namespace strew::bridge::vk
