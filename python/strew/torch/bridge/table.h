// The operators that strew takes from PyTorch, on every device.
#pragma once

#include <atomic>

#include "operators.h"

namespace strew::bridge {

/// How many calls met each `Reason`.
using Tally = std::array<std::atomic<int64_t>, kReasonNames.size()>;

struct Operator {
  /// In namespace aten.
  const char* name;
  std::vector<const char*> overloads;
  /// Null if the operator is only watched.
  Reason (*handler)(Call&);
  /// Whether PyTorch takes complex32 and opaque dtypes here.
  bool any_dtype = false;
  /// Whether it can hand a GPU's values to the host, which must not get past a bad index.
  bool downloads = false;
  /// Whether its value may be on the CPU whatever the device.
  bool takes_host_value = false;
  Tally tally = {};

  void count(Reason reason) {
    tally[static_cast<size_t>(reason)].fetch_add(1, std::memory_order_relaxed);
  }
};

inline std::span<Operator> operators() {
  // Never destroyed, since PyTorch may compute while the process exits.
  static auto& table = *new std::array<Operator, 18>{{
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

/// How _bridge.py hears of each count. The reason is null for calls that were taken.
using TallyVisitor = void (*)(const char* op, const char* reason, int64_t count);

inline void visit_tallies(TallyVisitor visit) {
  for (const Operator& op : operators()) {
    for (size_t reason = 0; reason < kReasonNames.size(); ++reason) {
      if (const int64_t count = op.tally[reason]) visit(op.name, kReasonNames[reason], count);
    }
  }
}

}  // namespace strew::bridge
