// PyTorch's embedding_bag, both ways.
#include "aten/groups.h"
#include "strew/join.h"

namespace strew::bridge {
namespace {

/// A bag's modes, in PyTorch's numbers.
constexpr int64_t kSum = 0;
constexpr int64_t kMean = 1;
constexpr int64_t kMax = 2;

Tensor zeros(const Call& call, at::IntArrayRef shape, at::ScalarType dtype) {
  Tensor made = call.empty(shape, dtype);
  zero(write(made), call.stream());
  return made;
}

void check_bags(const Call& call, const Tensor& table, const Tensor& indices, const Tensor& offsets,
                int64_t bags) {
  check_floating(call, table);
  check_list(call, "indices", indices);
  check_list(call, "offsets", offsets);
  if (table.dim() != 2 || bags < 1 || (offsets.numel() != bags && offsets.numel() != bags + 1)) {
    call.reject(Reason::Unsupported, "strew takes a matrix, and at least one bag");
  }
}

/// The last bag ends at a last offset if there is one for that, and otherwise with the indices.
TensorGrouping bags_of(Call& call, const Tensor& indices, const Tensor& offsets, int64_t bags) {
  call.blame("embedding_bag's offsets");
  const Tensor bounds = call.empty({bags + 1}, offsets.scalar_type());
  pad(write(bounds), read(offsets), {0}, {.value = indices.numel()}, call.stream());
  // The first must be 0, which is the only good index into a list of one.
  const Tensor first = bounds.narrow(0, 0, 1);
  const Tensor unused = call.empty({1}, bounds.scalar_type());
  index_select(write(unused), read(first), 0, read(first), {}, call.stream());
  TensorGrouping grouping = TensorGrouping::of_offsets(call, read(bounds), indices.numel());
  call.blame("embedding_bag");
  return grouping;
}

std::optional<ConstView> weights_of(const Call& call, const OptionalTensor& weights,
                                    const Tensor& table, int64_t mode) {
  if (mode < kSum || mode > kMax || (is_given(weights) && (mode != kSum || weights->dim() != 1))) {
    call.reject(Reason::Unsupported, "strew takes a list of weights, for a sum");
  }
  if (!is_given(weights)) return std::nullopt;
  call.check_same_dtype("weight", table, "per_sample_weights", *weights);
  return read(*weights);
}

/// The result, each entry's bag, each bag's size, and the row that gave each maximum. The last
/// three are for the backward pass, in the shapes that PyTorch's compiler expects of the device.
template <bool kIsForwardOnly>
std::tuple<Tensor, Tensor, Tensor, Tensor> run_bag(Call& call, const Tensor& table,
                                                   const Tensor& indices, const Tensor& offsets,
                                                   bool /*scales_by_count*/, int64_t mode,
                                                   bool sparse, const OptionalTensor& weights,
                                                   bool has_last_offset, int64_t padding) {
  // For these PyTorch generates a kernel that keeps a bag's total in registers.
  if (table.is_cpu() && mode != kMax && padding < 0 && table.scalar_type() != at::kDouble &&
      table.dim() == 2 && table.stride(1) == 1) {
    call.decline(Reason::Slower);
    return {};
  }
  // Its sparse gradient would take the label of an entry that has no bag for an index.
  if (sparse && has_last_offset) {
    call.decline(Reason::Unsupported);
    return {};
  }
  const int64_t bags = offsets.numel() - (has_last_offset ? 1 : 0);
  ReduceGroupsOptions options{.include_self = false,
                              .rows = read(indices),
                              .weights = weights_of(call, weights, table, mode)};
  options.reduce = std::array{Reduce::Sum, Reduce::Mean, Reduce::Amax}.at(mode);
  check_bags(call, table, indices, offsets, bags);
  const Stream& stream = call.stream();
  const at::ScalarType dtype = c10::promoteTypes(indices.scalar_type(), offsets.scalar_type());
  const Tensor out = call.empty({bags, table.size(1)}, table.scalar_type());
  if (table.is_cuda() && indices.scalar_type() == offsets.scalar_type()) {
    const Tensor labels = call.empty(indices.sizes(), dtype);
    const Tensor sizes = call.empty(offsets.sizes(), dtype);
    const Tensor rows = mode == kMax ? call.empty(out.sizes(), dtype) : call.empty({0}, dtype);
    const detail::Bags whole{read(indices),
                             read(offsets),
                             options.reduce,
                             options.weights,
                             padding < 0 ? std::nullopt : std::optional(padding),
                             write(labels),
                             write(sizes),
                             write(rows)};
    if (detail::try_reduce_bags(write(out), read(table), whole, stream))
      return {out, labels, sizes, rows};
  }

  const TensorGrouping all = bags_of(call, indices, offsets, bags);
  const TensorGrouping kept =
      padding < 0 ? all
                  : TensorGrouping::of_index(
                        call, read(all.labels().masked_fill(indices.eq(padding), kPadding)), bags,
                        kPadding);

  zero(write(out), stream);
  const Tensor winners = mode == kMax ? call.empty(out.sizes(), at::kLong) : Tensor();
  if (mode == kMax) fill(options.winners.emplace(write(winners)), kPadding, stream);
  reduce_groups(write(out), 0, kept.borrowed(), read(table), options, stream);

  const bool is_cpu = table.is_cpu();
  const Tensor sizes = zeros(call, {is_cpu && !kIsForwardOnly ? bags : offsets.numel()}, at::kLong);
  if (mode != kSum) bincount(write(sizes), read(kept.labels()), {.skip_padding = true}, stream);
  const Tensor rows = mode == kMax ? call.empty(out.sizes(), indices.scalar_type())
                                   : zeros(call, {is_cpu ? bags : 0}, dtype);
  if (mode == kMax) {
    index_select(write(rows.view(-1)), read(indices), 0, read(winners.view(-1)), {true}, stream);
    // That is how PyTorch's own backward pass knows an empty bag there.
    if (table.is_cuda()) rows.masked_fill_(winners.eq(kPadding), kPadding);
  }
  return {out, all.labels().to(dtype), sizes.to(dtype), rows.to(dtype)};
}

/// Always repeatable, as it is in PyTorch on a GPU for a sum or a mean.
Tensor run_bag_backward(Call& call, const Tensor& grad, const Tensor& indices,
                        const Tensor& offsets, const Tensor& bag_of_entry, const Tensor& sizes,
                        const Tensor& max_rows, int64_t rows, bool scales_by_count, int64_t mode,
                        bool sparse, const OptionalTensor& weights, int64_t padding) {
  if (sparse || grad.dim() != 2 || (scales_by_count && mode == kMax)) {
    call.decline(Reason::Unsupported);
    return {};
  }
  ReduceGroupsOptions options{.reduce = scales_by_count ? Reduce::Mean : Reduce::Sum,
                              .include_self = false,
                              .weights = weights_of(call, weights, grad, mode)};
  const int64_t bags = grad.size(0);
  Tensor out = zeros(call, {rows, grad.size(1)}, grad.scalar_type());
  if (bags == 0) return out;
  check_bags(call, grad, indices, offsets, bags);
  call.blame("embedding_bag");
  if (mode == kMax) {
    const Tensor is_empty = sizes.narrow(0, 0, bags).eq(0).unsqueeze(1);
    scatter(write(out), 0, read(max_rows.masked_fill(is_empty, kPadding)), read(grad),
            {.reduce = Reduce::Sum, .deterministic = true, .skip_padding = true}, call.stream());
    return out;
  }
  // PyTorch's forward pass may label no entry on the CPU, and labels none after the last bag.
  const bool may_trail = offsets.numel() > bags;
  const bool is_labelled = !may_trail && !grad.is_cpu() && bag_of_entry.sizes() == indices.sizes();
  const Tensor labels = is_labelled ? bag_of_entry : bags_of(call, indices, offsets, bags).labels();
  Tensor entries = indices;
  if (may_trail) {
    const Tensor is_unused = labels.eq(kPadding);
    entries = indices.masked_fill(is_unused, padding);
    labels.masked_fill_(is_unused, 0);
  }
  options.rows = read(labels);
  const Tensor terms = mode == kMean ? divided(grad, sizes.narrow(0, 0, bags)) : grad;
  reduce_groups(write(out), 0,
                TensorGrouping::of_index(call, read(entries), rows, padding).borrowed(),
                read(terms), options, call.stream());
  return out;
}

Tensor run_bag_weights_backward(Call& call, const Tensor& grad, const Tensor& table,
                                const Tensor& indices, const Tensor& offsets,
                                const Tensor& /*bag_of_entry*/, int64_t mode, int64_t padding) {
  if (mode != kSum || grad.dim() != 2) call.reject(Reason::Unsupported, "only a sum has weights");
  check_bags(call, table, indices, offsets, grad.size(0));
  const TensorGrouping bags = bags_of(call, indices, offsets, grad.size(0));
  Tensor out = call.empty(indices.sizes(), grad.scalar_type());
  dot_groups(write(out), bags.borrowed(), read(grad), read(table), read(indices), call.stream());
  return padding < 0 ? out : out.masked_fill_(indices.eq(padding), 0);
}

const Rows bag_rows{
    row<run_bag<false>>("_embedding_bag", kEveryDevice),
    row<run_bag<true>>("_embedding_bag_forward_only", kEveryDevice),
    row<run_bag_backward>("_embedding_bag_backward", kEveryDevice),
    row<run_bag_weights_backward>("_embedding_bag_per_sample_weights_backward", kEveryDevice),
};

}  // namespace
}  // namespace strew::bridge
