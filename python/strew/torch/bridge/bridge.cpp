// The operators that strew takes from PyTorch, and the functions that _bridge.py calls.
//
// The bridge is compiled on the user's machine, as one unit so that PyTorch's headers are read
// once.
#include "conjugate.h"
#include "override.h"

namespace strew::bridge {
namespace {

std::span<Operator> operators() {
  // Never destroyed, since PyTorch may compute while the process exits.
  static auto& table = *new std::array<Operator, 19>{{
      {.name = "copy_",
       .overloads = {""},
       .handler = run_copy,
       .any_dtype = true,
       .downloads = true},
      {.name = "fill_",
       .overloads = {"Scalar", "Tensor"},
       .handler = run_fill,
       .any_dtype = true,
       .downloads = true,
       .takes_host_value = true},
      {.name = "zero_", .overloads = {""}, .handler = run_zero, .any_dtype = true},
      {.name = "_local_scalar_dense", .overloads = {""}, .handler = nullptr, .downloads = true},
      {"gather", {"", "out"}, run_gather},
      {"index_select", {"", "out"}, run_index_select},
      {"scatter",
       {"src", "value", "reduce", "value_reduce", "src_out", "value_out", "reduce_out",
        "value_reduce_out"},
       run_scatter},
      {"scatter_", {"src", "value", "reduce", "value_reduce"}, run_scatter},
      {"scatter_add", {"", "out"}, run_scatter_add},
      {"scatter_add_", {""}, run_scatter_add},
      {"scatter_reduce", {"two", "two_out"}, run_scatter_reduce},
      {"scatter_reduce_", {"two"}, run_scatter_reduce},
      {"index_add", {"", "out"}, run_index_add},
      {"index_add_", {""}, run_index_add},
      {"_softmax", {"", "out"}, run_softmax<softmax>},
      {"_log_softmax", {"", "out"}, run_softmax<log_softmax>},
      {"_softmax_backward_data", {"", "out"}, run_softmax_backward<softmax_backward>},
      {"_log_softmax_backward_data", {"", "out"}, run_softmax_backward<log_softmax_backward>},
      {"bincount", {""}, run_bincount},
  }};
  return table;
}

struct Silence : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

// For good: dropping a registration while another thread runs its kernel would crash.
template <typename Replacement>
void replace_kernel(const c10::OperatorHandle& handle, c10::DispatchKey key,
                    std::unique_ptr<Replacement> replacement) {
  static auto& registrations = *new std::vector<c10::RegistrationHandleRAII>;
  registrations.push_back(c10::Dispatcher::singleton().registerImpl(
      handle.operator_name(), key,
      c10::KernelFunction::makeFromBoxedFunctor(std::move(replacement)), std::nullopt, nullptr,
      "strew"));
}

c10::OperatorHandle find_operator(const std::string& name, const char* overload) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(("aten::" + name).c_str(), overload);
}

void replace_kernels(Operator& op, c10::DispatchKey key) {
  for (const char* overload : op.overloads) {
    const auto handle = find_operator(op.name, overload);
    replace_kernel(handle, key, std::make_unique<Override>(op, handle, key));
  }
}

void install() {
  Silence silence;  // PyTorch warns of each replaced kernel.
  const c10::WarningUtils::WarningHandlerGuard guard(&silence);
  for (Operator& op : operators()) {
    if (op.handler != nullptr) replace_kernels(op, c10::DispatchKey::CPU);
    if (cuda_stream_getter() != nullptr) replace_kernels(op, c10::DispatchKey::CUDA);
  }
  const auto to_copy = find_operator("_to_copy", "");
  replace_kernel(to_copy, c10::DispatchKey::Conjugate, std::make_unique<ConjugateInCopy>(to_copy));
}

}  // namespace

extern "C" {

/// Returns null, or what went wrong. Only the first call does anything.
[[gnu::visibility("default")]] const char* strew_bridge_install() {
  static const std::string failure = []() -> std::string {
    try {
      install();
      return "";
    } catch (const std::exception& error) {
      return error.what();
    }
  }();
  return failure.empty() ? nullptr : failure.c_str();
}

/// Returns the earlier setting.
[[gnu::visibility("default")]] int strew_bridge_switch(int on) {
  return enabled.exchange(on != 0) ? 1 : 0;
}

[[gnu::visibility("default")]] void strew_bridge_tallies(void (*visit)(const char* op,
                                                                       const char* reason,
                                                                       int64_t count)) {
  for (const Operator& op : operators()) {
    for (size_t reason = 0; reason < kReasonNames.size(); ++reason) {
      if (const int64_t count = op.tally[reason]) visit(op.name, kReasonNames[reason], count);
    }
  }
}

}  // extern "C"

}  // namespace strew::bridge
