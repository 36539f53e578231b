// The kernels of the operators that _graph/operators.py declares and describes.
#pragma once

#include <map>
#include <string_view>

#include "call.h"

namespace strew::bridge::graph {

using Pair = std::tuple<Tensor, Tensor>;

inline Reduce reduce_of(std::string_view name) {
  static const std::map<std::string_view, Reduce> reductions{
      {"set", Reduce::Set},   {"sum", Reduce::Sum},  {"mul", Reduce::Prod},
      {"mean", Reduce::Mean}, {"min", Reduce::Amin}, {"max", Reduce::Amax}};
  const auto found = reductions.find(name);
  TORCH_CHECK_VALUE(found != reductions.end(), "strew: '", name, "' is not a reduction");
  return found->second;
}

inline SoftmaxKind kind_of(std::string_view name) {
  if (name == "log") return SoftmaxKind::Log;
  return name == "safe" ? SoftmaxKind::Safe : SoftmaxKind::Plain;
}

template <typename Fill>
Pair make_grouping(const Call& call, int64_t size, int64_t entries, const Fill& fill) {
  detail::GroupingAccess::check_size(size, entries);
  const Tensor members = call.allocate({entries}, at::kLong);
  const Tensor labels = call.allocate({entries}, at::kInt);
  fill(detail::GroupingMemory{write(members), write(labels)});
  return {members, labels};
}

inline Pair group(const Tensor& index, int64_t size, bool skip_padding) {
  const Call call(index);
  return make_grouping(call, size, index.numel(), [&](const detail::GroupingMemory& memory) {
    const auto padding = skip_padding ? std::optional(kPadding) : std::nullopt;
    detail::GroupingAccess::sort_index(memory, call.read(index), size, padding, call.stream());
  });
}

inline Pair group_offsets(const Tensor& offsets, int64_t entries) {
  const Call call(offsets);
  return make_grouping(
      call, offsets.numel() - 1, entries, [&](const detail::GroupingMemory& memory) {
        detail::GroupingAccess::expand_offsets(memory, call.read(offsets), call.stream());
      });
}

inline Tensor gather(const Tensor& table, int64_t dim, const Tensor& labels, int64_t /*size*/,
                     bool skip_padding, const OptionalTensor& /*members*/) {
  const Call call(table);
  const Tensor out = call.allocate(table, dim, labels.size(dim));
  strew::gather(write(out), call.read(table), static_cast<int>(dim),
                call.read(labels.expand_as(out)), {skip_padding}, call.stream());
  return out;
}

/// What an empty group gives: 1 for a product, and otherwise 0.
inline Tensor blank_table(const Call& call, const Tensor& src, int64_t dim, int64_t size,
                          Reduce reduce) {
  const Tensor table = call.allocate(src, dim, size);
  reduce == Reduce::Prod ? fill(write(table), 1, call.stream()) : zero(write(table), call.stream());
  return table;
}

/// Where no entry wins, a winner is the number of entries.
inline Tensor blank_winners(const Call& call, const Tensor& table, const Grouping& grouping) {
  const Tensor winners = call.allocate(table.sizes(), at::kLong);
  fill(write(winners), grouping.entries(), call.stream());
  return winners;
}

inline void reduce_into(const Call& call, const Tensor& table, const Tensor& src,
                        ScatterOptions options, int dim, const Tensor& labels,
                        const OptionalTensor& members) {
  if (members) {
    return reduce_groups(write(table), dim, call.grouping(*members, labels, table.size(dim)),
                         call.read(src), {options.reduce, options.include_self}, call.stream());
  }
  options.deterministic = is_deterministic();
  strew::scatter(write(table), dim, call.read(labels.expand_as(src)), call.read(src), options,
                 call.stream());
}

inline Tensor scatter(const Tensor& src, std::string_view name, int64_t dim, const Tensor& labels,
                      int64_t size, bool skip_padding, const OptionalTensor& members) {
  const Call call(src);
  const Reduce reduce = reduce_of(name);
  const Tensor table = blank_table(call, src, dim, size, reduce);
  // Atomics are fastest if they may include the blank, and a grouping if it need not read it.
  const bool include_self = !members && reduce <= Reduce::Prod;
  reduce_into(call, table, src,
              {.reduce = reduce, .include_self = include_self, .skip_padding = skip_padding},
              static_cast<int>(dim), labels, members);
  return table;
}

inline void scatter_into(const Tensor& table, const Tensor& src, std::string_view name, int64_t dim,
                         const Tensor& labels, int64_t /*size*/, bool skip_padding,
                         const OptionalTensor& members) {
  const Call call(src);
  call.read(table);
  table.unsafeGetTensorImpl()->bump_version();
  reduce_into(call, table, src, {.reduce = reduce_of(name), .skip_padding = skip_padding},
              static_cast<int>(dim), labels, members);
}

inline Pair scatter_winners(const Tensor& src, std::string_view name, int64_t dim,
                            const Tensor& labels, int64_t size, const Tensor& members) {
  const Call call(src);
  const Grouping grouping = call.grouping(members, labels, size);
  const Reduce reduce = reduce_of(name);
  const Tensor table = blank_table(call, src, dim, size, reduce);
  const Tensor winners = blank_winners(call, table, grouping);
  reduce_groups(write(table), static_cast<int>(dim), grouping, call.read(src),
                {.reduce = reduce, .include_self = false, .winners = write(winners)},
                call.stream());
  return {table, winners};
}

inline Pair aggregate(const Tensor& x, const OptionalTensor& weight, std::string_view name,
                      const Tensor& rows, const OptionalTensor& /*row_members*/,
                      const Tensor& labels, int64_t size, const Tensor& members) {
  const Call call(x);
  const Grouping grouping = call.grouping(members, labels, size);
  ReduceGroupsOptions options{
      .reduce = reduce_of(name), .include_self = false, .rows = call.read(rows)};
  const bool ranks = options.reduce == Reduce::Amin || options.reduce == Reduce::Amax;
  const Tensor table = blank_table(call, x, 0, size, options.reduce);
  const Tensor winners =
      ranks ? blank_winners(call, table, grouping) : call.allocate({0}, at::kLong);
  if (weight) options.weights = call.read(weight->unsqueeze(2));
  if (ranks) options.winners = write(winners);
  reduce_groups(write(table), 0, grouping, call.read(x), options, call.stream());
  return {table, winners};
}

inline Tensor dot(const Tensor& table, const Tensor& x, const Tensor& rows,
                  const OptionalTensor& /*row_members*/, const Tensor& labels, int64_t size,
                  const Tensor& members) {
  const Call call(x);
  const Grouping grouping = call.grouping(members, labels, size);
  const Tensor out = call.allocate({grouping.entries(), x.size(1)}, x.scalar_type());
  dot_groups(write(out), grouping, call.read(table), call.read(x), call.read(rows), call.stream());
  return out;
}

inline Tensor group_softmax(const Tensor& x, std::string_view kind, int64_t dim,
                            const Tensor& labels, int64_t size, const Tensor& members) {
  const Call call(x);
  const Tensor out = call.allocate(x.sizes(), x.scalar_type());
  softmax_groups(write(out), static_cast<int>(dim), call.grouping(members, labels, size),
                 call.read(x), kind_of(kind), call.stream());
  return out;
}

inline Tensor group_softmax_backward(const Tensor& grad, const Tensor& y, std::string_view kind,
                                     int64_t dim, const Tensor& labels, int64_t size,
                                     const Tensor& members) {
  const Call call(y);
  const Tensor out = call.allocate(y.sizes(), y.scalar_type());
  softmax_groups_backward(write(out), static_cast<int>(dim), call.grouping(members, labels, size),
                          call.read(grad), call.read(y), kind_of(kind), call.stream());
  return out;
}

inline Tensor softmax(const Tensor& x, int64_t dim, bool safe) {
  const Call call(x);
  const Tensor out = call.allocate(x.sizes(), x.scalar_type());
  (safe ? safe_softmax : strew::softmax)(write(out), call.read(x), static_cast<int>(dim),
                                         call.stream());
  return out;
}

inline Tensor bincount(const Tensor& x, const OptionalTensor& weights, int64_t length,
                       at::ScalarType dtype, bool skip_padding) {
  const Call call(x);
  const Tensor out = call.allocate({length}, dtype);
  BincountOptions options{.deterministic = is_deterministic(), .skip_padding = skip_padding};
  if (weights) options.weights = call.read(*weights);
  strew::bincount(write(out), call.read(x), options, call.stream());
  return out;
}

}  // namespace strew::bridge::graph
