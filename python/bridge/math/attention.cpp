// `scaled_dot_product_attention`. What the fused kernels do not take, PyTorch composes from
// products and a softmax, which also raises its errors.
#include <ATen/Context.h>
#include <ATen/SDPBackend.h>
#include <ATen/native/transformers/attention.h>
#include <ATen/ops/scalar_tensor.h>

#include "math/fronts.h"
#include "strew/detail/math/product.h"
#include "strew/vulkan.h"

namespace strew::bridge::vk {
namespace {

bool is_narrow_float(const Tensor& tensor) {
  return tensor.scalar_type() == at::kFloat || tensor.scalar_type() == at::kHalf ||
         tensor.scalar_type() == at::kBFloat16;
}

// A workgroup's time is bounded. lavapipe ends a thread's loops after 2^16 turns in all.
bool fits_time_limit(const Tensor& query, const Tensor& key, const Tensor& value) {
  const c10::SymInt visited =
      key.sym_size(2).max(query.sym_size(2) * query.sym_size(1) / key.sym_size(1));
  const c10::SymInt turns =
      (visited / 64 + query.sym_size(1)) * ((key.sym_size(3) + value.sym_size(3)) / 8 + 32);
  return turns <= (vulkan::is_emulation(Device::vulkan(existing(query.device().index())))
                       ? 1 << 15
                       : 1 << 24);
}

bool can_attend(const Tensor& query, const Tensor& key, const Tensor& value,
                const OptionalTensor& mask, double dropout) {
  for (const Tensor* each : {&query, &key, &value}) {
    if (each->is_nested() || each->dim() != 4 || each->dtype() != query.dtype() ||
        each->sym_numel() == 0 || each->sym_size(0) != query.sym_size(0)) {
      return false;
    }
  }
  return is_narrow_float(query) && key.sym_sizes().slice(0, 3) == value.sym_sizes().slice(0, 3) &&
         query.sym_size(1) % key.sym_size(1) == 0 && query.sym_size(3) == key.sym_size(3) &&
         dropout >= 0 && dropout <= 1 && fits_time_limit(query, key, value) &&
         (!is_given(mask) ||
          at::is_expandable_to(mask->sym_sizes(), {query.sym_size(0), query.sym_size(1),
                                                   query.sym_size(2), key.sym_size(2)}));
}

// The kernels have no forward derivative, no rule for `vmap`, and no gradient for a mask.
bool is_transformed(const Tensor& tensor) {
  constexpr c10::DispatchKeySet kWrappers(
      {c10::DispatchKey::FuncTorchBatched, c10::DispatchKey::FuncTorchGradWrapper});
  return tensor.key_set().has_any(kWrappers) || tensor._fw_grad(0).defined();
}

int64_t choose_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                         const OptionalTensor& mask, double dropout, bool is_causal,
                         std::optional<double> /*scale*/, bool shares_heads) {
  const at::Context& user = at::globalContext();
  const bool fuses = (user.userEnabledOverrideableSDP() || user.userEnabledFlashSDP() ||
                      user.userEnabledMemEfficientSDP()) &&
                     can_attend(query, key, value, mask, dropout) &&
                     (shares_heads || query.sym_size(1) == key.sym_size(1)) &&
                     !is_transformed(query) && !is_transformed(key) && !is_transformed(value) &&
                     !(is_given(mask) && (is_causal || is_transformed(*mask) ||
                                          (mask->requires_grad() && at::GradMode::is_enabled())));
  return static_cast<int64_t>(fuses ? at::SDPBackend::overrideable : at::SDPBackend::math);
}

Tensor with_dense_rows(const Tensor& heads) {
  return heads.stride(3) == 1 || heads.size(3) == 1 ? heads : heads.contiguous();
}

/// In the order of `like`, as PyTorch's tracing expects. Heads that were split off a layer's output
/// can then be joined again with no copy.
Tensor empty_heads(const Call& call, const Tensor& like, int64_t width) {
  std::array order{2, 1, 0};
  std::ranges::sort(order, {}, [&](int d) {
    return std::pair(like.stride(d) == 0 ? INT64_MAX : like.stride(d), -d);
  });
  std::array<int64_t, 4> strides{0, 0, 0, 1};
  for (int64_t dense = width; const int d : order)
    strides[d] = std::exchange(dense, dense * like.size(d));
  return call.empty({like.size(0), like.size(1), like.size(2), width}, like.scalar_type(), strides);
}

/// Calls `use(attention)`.
void with_attention(const Call& call, const Tensor& query, const Tensor& key, const Tensor& value,
                    const OptionalTensor& mask, double dropout, bool is_causal,
                    std::optional<double> scale, math::RandomKey random, const auto& use) {
  if (!can_attend(query, key, value, mask, dropout) ||
      (is_given(mask) && !is_narrow_float(*mask))) {
    call.reject(Reason::Shape, "the query, the key, the value and the mask do not fit together");
  }
  const std::array dense{with_dense_rows(query), with_dense_rows(key), with_dense_rows(value)};
  const OptionalView masks(
      is_given(mask) ? mask->expand({query.size(0), query.size(1), query.size(2), key.size(2)})
                     : Tensor());
  use(math::Attention{read(dense[0]), read(dense[1]), read(dense[2]), masks.get(),
                      scale.value_or(1 / std::sqrt(query.size(3))), is_causal, dropout, random});
}

/// A compiled graph saves these for the backward pass, so they must exist without dropout too.
Tensor word_on_host(uint64_t word) {
  return at::scalar_tensor(static_cast<int64_t>(word), at::kLong);
}

std::tuple<Tensor, Tensor, Tensor, Tensor, c10::SymInt, c10::SymInt, Tensor, Tensor, Tensor>
run_attention(Call& call, const Tensor& query, const Tensor& key, const Tensor& value,
              const OptionalTensor& mask, double dropout, bool is_causal, bool /*returns_weights*/,
              std::optional<double> scale) {
  const math::RandomKey random = dropout != 0 ? next_key({}, query.device()) : math::RandomKey{};
  Tensor out;
  Tensor totals;
  with_attention(call, query, key, value, mask, dropout, is_causal, scale, random,
                 [&](const math::Attention& attention) {
                   out = empty_heads(call, query, value.size(3));
                   totals =
                       call.empty({query.size(0), query.size(1), query.size(2), 2}, at::kFloat);
                   math::attend(write(out), write(totals), attention, call.stream());
                 });
  return {out,
          totals,
          {},
          {},
          query.size(2),
          key.size(2),
          word_on_host(random.seed),
          word_on_host(random.call),
          {}};
}

std::tuple<Tensor, Tensor, Tensor, Tensor> run_attention_backward(
    Call& call, const Tensor& grad, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& mask, std::array<bool, 4> wanted, const Tensor& out, const Tensor& totals,
    const Tensor& /*query_starts*/, const Tensor& /*key_starts*/, int64_t /*queries*/,
    int64_t /*keys*/, double dropout, bool is_causal, const Tensor& seed, const Tensor& offset,
    std::optional<double> scale) {
  TORCH_CHECK_NOT_IMPLEMENTED(!wanted[3], "fused attention has no gradient for its mask");
  if (!grad.defined()) return {};
  const auto word_in = [&](const Tensor& tensor) {
    return dropout != 0 ? static_cast<uint64_t>(tensor.item<int64_t>()) : 0;
  };
  std::array<Tensor, 3> made;
  with_attention(call, query, key, value, mask, dropout, is_causal, scale,
                 {word_in(seed), word_in(offset)}, [&](const math::Attention& attention) {
                   if (out.dim() != 4 || grad.sizes() != out.sizes() ||
                       totals.numel() * query.size(3) != 2 * query.numel() || totals.dim() != 4 ||
                       query.sizes().slice(0, 3) != out.sizes().slice(0, 3) ||
                       out.size(3) != value.size(3) || totals.scalar_type() != at::kFloat ||
                       grad.dtype() != query.dtype() || out.dtype() != query.dtype()) {
                     call.reject(Reason::Shape,
                                 "the gradient and the results must be those of the forward pass");
                   }
                   made = {empty_heads(call, query, query.size(3)),
                           empty_heads(call, key, key.size(3)),
                           empty_heads(call, value, value.size(3))};
                   math::attend_backward({write(made[0]), write(made[1]), write(made[2])},
                                         read(with_dense_rows(grad)), read(with_dense_rows(out)),
                                         read(totals.contiguous()), attention, call.stream());
                 });
  return {made[0], made[1], made[2], {}};
}

void serve_attention() {
  set_stub(at::native::_fused_sdp_choice_stub, choose_attention);
  new_library("aten").impl("_fused_sdp_choice", TORCH_FN(choose_attention));
}

const Fronts attention_fronts({}, serve_attention);

// The seed is on the host, and the library checks the other tensors.
const Rows attention_rows{
    row<run_attention>("_scaled_dot_product_fused_attention_overrideable", kVk),
    row<run_attention_backward>("_scaled_dot_product_fused_attention_overrideable_backward", kVk,
                                {Reason::Devices}),
};

}  // namespace
}  // namespace strew::bridge::vk
