// The kernels of the primitives, which primitives.cpp declares and describes.
#include "host/grouping.h"
#include "table/table.h"

namespace strew::bridge::graph::handlers {
namespace {

using Pair = std::tuple<Tensor, Tensor>;

/// New, in the shape of `like` but for `size` along `dim`.
Tensor resized(const Call& call, const Tensor& like, int64_t dim, int64_t size) {
  at::DimVector shape(like.sizes());
  shape[c10::maybe_wrap_dim(dim, like.dim(), false)] = size;
  return call.empty(shape, like.scalar_type());
}

/// From the results of the operator `group`, in any shape.
Grouping grouping_of(Call& call, const Tensor& members, const Tensor& labels, int64_t size) {
  if (members.scalar_type() != at::kLong || labels.scalar_type() != at::kInt ||
      !members.is_contiguous() || !labels.is_contiguous() || members.numel() != labels.numel()) {
    call.reject(Reason::Value, "these are not the tensors of a Grouping");
  }
  const ConstView index(call.read_aligned(labels).data(), DType::Int32, Layout({labels.numel()}),
                        call.stream().device());
  return detail::GroupingAccess::borrow(call.read_aligned(members), index, size);
}

Reduce reduce_of(const Call& call, std::string_view name) {
  return call.reduction(name, {"set", "sum", "mul", "mean", "min", "max"});
}

SoftmaxKind kind_of(std::string_view name) {
  if (name == "log") return SoftmaxKind::Log;
  return name == "safe" ? SoftmaxKind::Safe : SoftmaxKind::Plain;
}

Pair group(Call& call, const Tensor& index, int64_t size, bool skip_padding) {
  const auto padding = skip_padding ? std::optional(kPadding) : std::nullopt;
  const auto made = TensorGrouping::of_index(call, call.read_aligned(index), size, padding);
  return {made.members(), made.labels()};
}

Pair group_offsets(Call& call, const Tensor& offsets, int64_t entries) {
  const auto made = TensorGrouping::of_offsets(call, call.read_aligned(offsets), entries);
  return {made.members(), made.labels()};
}

Tensor gather(Call& call, const Tensor& table, int64_t dim, const Tensor& labels, int64_t /*size*/,
              bool skip_padding, const OptionalTensor& /*members*/) {
  Tensor out = resized(call, table, dim, labels.size(dim));
  strew::gather(write(out), call.read_aligned(table), static_cast<int>(dim),
                call.read_aligned(labels.expand_as(out)), {skip_padding}, call.stream());
  return out;
}

/// What an empty group gives: 1 for a product, and otherwise 0.
Tensor blank_table(const Call& call, const Tensor& src, int64_t dim, int64_t size, Reduce reduce) {
  Tensor table = resized(call, src, dim, size);
  reduce == Reduce::Prod ? fill(write(table), 1, call.stream()) : zero(write(table), call.stream());
  return table;
}

/// Where no entry wins, a winner is the number of entries.
Tensor blank_winners(const Call& call, const Tensor& table, const Grouping& grouping) {
  Tensor winners = call.empty(table.sizes(), at::kLong);
  fill(write(winners), grouping.entries(), call.stream());
  return winners;
}

void reduce_into(Call& call, const Tensor& table, const Tensor& src, ScatterOptions options,
                 int dim, const Tensor& labels, const OptionalTensor& members) {
  if (members) {
    return reduce_groups(write(table), dim, grouping_of(call, *members, labels, table.size(dim)),
                         call.read_aligned(src), {options.reduce, options.include_self},
                         call.stream());
  }
  options.deterministic = is_deterministic();
  strew::scatter(write(table), dim, call.read_aligned(labels.expand_as(src)),
                 call.read_aligned(src), options, call.stream());
}

Tensor scatter(Call& call, const Tensor& src, std::string_view name, int64_t dim,
               const Tensor& labels, int64_t size, bool skip_padding,
               const OptionalTensor& members) {
  const Reduce reduce = reduce_of(call, name);
  Tensor table = blank_table(call, src, dim, size, reduce);
  // Atomics are fastest if they may include the blank, and a grouping if it need not read it.
  const bool include_self = !members && reduce <= Reduce::Prod;
  reduce_into(call, table, src,
              {.reduce = reduce, .include_self = include_self, .skip_padding = skip_padding},
              static_cast<int>(dim), labels, members);
  return table;
}

void scatter_into(Call& call, const Tensor& table, const Tensor& src, std::string_view name,
                  int64_t dim, const Tensor& labels, int64_t /*size*/, bool skip_padding,
                  const OptionalTensor& members) {
  const Tensor target = call.aligned(table);
  table.unsafeGetTensorImpl()->bump_version();
  reduce_into(call, target, src, {.reduce = reduce_of(call, name), .skip_padding = skip_padding},
              static_cast<int>(dim), labels, members);
  if (!target.is_same(table)) copy_bits(table, target, call.stream());
}

Pair scatter_winners(Call& call, const Tensor& src, std::string_view name, int64_t dim,
                     const Tensor& labels, int64_t size, const Tensor& members) {
  const Grouping grouping = grouping_of(call, members, labels, size);
  const Reduce reduce = reduce_of(call, name);
  const Tensor table = blank_table(call, src, dim, size, reduce);
  const Tensor winners = blank_winners(call, table, grouping);
  reduce_groups(write(table), static_cast<int>(dim), grouping, call.read_aligned(src),
                {.reduce = reduce, .include_self = false, .winners = write(winners)},
                call.stream());
  return {table, winners};
}

Pair aggregate(Call& call, const Tensor& x, const OptionalTensor& weight, std::string_view name,
               const Tensor& rows, const OptionalTensor& /*row_members*/, int64_t /*row_count*/,
               const Tensor& labels, int64_t size, const Tensor& members) {
  const Grouping grouping = grouping_of(call, members, labels, size);
  ReduceGroupsOptions options{
      .reduce = reduce_of(call, name), .include_self = false, .rows = call.read_aligned(rows)};
  const bool has_winners = options.reduce == Reduce::Amin || options.reduce == Reduce::Amax;
  const Tensor table = blank_table(call, x, 0, size, options.reduce);
  const Tensor winners =
      has_winners ? blank_winners(call, table, grouping) : call.empty({0}, at::kLong);
  if (weight) options.weights = call.read_aligned(weight->unsqueeze(2));
  if (has_winners) options.winners = write(winners);
  reduce_groups(write(table), 0, grouping, call.read_aligned(x), options, call.stream());
  return {table, winners};
}

Tensor dot(Call& call, const Tensor& table, const Tensor& x, const Tensor& rows,
           const OptionalTensor& /*row_members*/, int64_t /*row_count*/, const Tensor& labels,
           int64_t size, const Tensor& members) {
  const Grouping grouping = grouping_of(call, members, labels, size);
  Tensor out = call.empty({grouping.entries(), x.size(1)}, x.scalar_type());
  dot_groups(write(out), grouping, call.read_aligned(table), call.read_aligned(x),
             call.read_aligned(rows), call.stream());
  return out;
}

Tensor group_softmax(Call& call, const Tensor& x, std::string_view kind, int64_t dim,
                     const Tensor& labels, int64_t size, const Tensor& members) {
  Tensor out = call.empty(x.sizes(), x.scalar_type());
  softmax_groups(write(out), static_cast<int>(dim), grouping_of(call, members, labels, size),
                 call.read_aligned(x), kind_of(kind), call.stream());
  return out;
}

Tensor group_softmax_backward(Call& call, const Tensor& grad, const Tensor& y,
                              std::string_view kind, int64_t dim, const Tensor& labels,
                              int64_t size, const Tensor& members) {
  Tensor out = call.empty(y.sizes(), y.scalar_type());
  softmax_groups_backward(write(out), static_cast<int>(dim),
                          grouping_of(call, members, labels, size), call.read_aligned(grad),
                          call.read_aligned(y), kind_of(kind), call.stream());
  return out;
}

Tensor softmax(Call& call, const Tensor& x, int64_t dim, bool safe) {
  Tensor out = call.empty(x.sizes(), x.scalar_type());
  (safe ? safe_softmax : strew::softmax)(write(out), call.read_aligned(x), static_cast<int>(dim),
                                         call.stream());
  return out;
}

Tensor bincount(Call& call, const Tensor& x, const OptionalTensor& weights, int64_t length,
                at::ScalarType dtype, bool skip_padding) {
  Tensor out = call.empty({length}, dtype);
  BincountOptions options{.deterministic = is_deterministic(), .skip_padding = skip_padding};
  if (weights) options.weights = call.read_aligned(*weights);
  strew::bincount(write(out), call.read_aligned(x), options, call.stream());
  return out;
}

const Rows graph_rows{
    row<group>("strew::group", kEveryDevice),
    row<group_offsets>("strew::group_offsets", kEveryDevice),
    row<gather>("strew::gather", kEveryDevice),
    row<scatter>("strew::scatter", kEveryDevice),
    row<scatter_into>("strew::scatter_into", kEveryDevice),
    row<scatter_winners>("strew::scatter_winners", kEveryDevice),
    row<aggregate>("strew::aggregate", kEveryDevice),
    row<dot>("strew::dot", kEveryDevice),
    row<group_softmax>("strew::group_softmax", kEveryDevice),
    row<group_softmax_backward>("strew::group_softmax_backward", kEveryDevice),
    row<softmax>("strew::softmax", kEveryDevice),
    row<bincount>("strew::bincount", kEveryDevice),
};

}  // namespace
}  // namespace strew::bridge::graph::handlers
