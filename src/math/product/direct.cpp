#include "math/product/strategies.h"
#include "math/teams.h"

namespace strew::math {
namespace {

// A second launch, to sum the parts, costs about as much as so many steps of each thread.
constexpr int64_t kStepsOfALaunch = 32;

struct Packs {
  int along;
  int count;
};

bool has_left(const Product& product) { return product.batch.operands[kOfLeft].address != 0; }

// Neighbouring threads go along the index on which the right factor, the larger, moves least.
Packs choose_packs(const Product& product) {
  const auto axis = [&](int index) {
    return index == kByBatch ? product.batch.axes[0] : product.by[index].fastest();
  };
  const auto gap = [&](int index) {
    const int64_t stride = std::abs(axis(index).stride[kOfRight]);
    return stride == 0 ? INT64_MAX : stride;
  };
  const int along = std::ranges::min({kByColumn, kByDepth, kByBatch}, {}, gap);
  const auto suits = [&](int count) {
    const auto is_aligned = [&](int k) {
      return product.access_of(k, along, count) == kernels::Access::Aligned;
    };
    return axis(along).extent % count == 0 && is_aligned(kOfRight) &&
           (along == kByColumn || is_aligned(kOfLeft));
  };
  if (!has_tiles(product.dtype())) return {along, 1};
  if (along == kByDepth && size_of(product.dtype()) == 2 && suits(8)) return {along, 8};
  return {along, suits(4) ? 4 : 1};
}

}  // namespace

void multiply_direct(Product& product, Queue& queue) {
  if (has_left(product) && product.by[kByRow].count() > product.by[kByColumn].count())
    product.transpose();
  const auto [along, count] = choose_packs(product);
  // A thread that takes several lines of a batch's larger factor loads the other once for them.
  if (along == kByBatch && has_left(product)) product.transpose();
  const auto steps_of = [&](int index) {
    return (index == kByBatch ? product.batch.count() : product.by[index].count()) /
           (index == along ? count : 1);
  };
  const int64_t most_held = !has_left(product)                                 ? 1
                            : along == kByBatch || !has_tiles(product.dtype()) ? 4
                                                                               : kThin;
  const int64_t held = ceil_div(steps_of(kByRow), ceil_div(steps_of(kByRow), most_held));
  const int64_t down = ceil_div(steps_of(kByRow), held);
  const int64_t blocks = steps_of(kByBatch) * down * steps_of(kByColumn);
  if (blocks > INT32_MAX)
    fail<UnsupportedError>("{} results are beyond strew's limits", product.results());

  const int unroll = queue.limits().is_emulated ? 1 : held <= 2 ? 4 : 2;
  const int64_t steps = steps_of(kByDepth);
  const int64_t sharers =
      std::clamp(kBusyThreads / 2 / blocks, int64_t{1}, ceil_div(steps, unroll));
  const Teams teams =
      along == kByDepth
          ? teams_for(blocks, std::max(sharers, std::min(ceil_div(steps, unroll), kThreadsOfARun)),
                      1)
          : teams_for(
                blocks, sharers,
                sharers > kernels::kThreads / kThreadsOfARun ? kThreadsOfARun / 4 : kThreadsOfARun);
  const int64_t own_steps = ceil_div(steps, teams.members);
  const int64_t wanted = std::max(std::min(sharers / teams.members, own_steps / kStepsOfALaunch),
                                  ceil_div(own_steps, kMostThreadSteps));
  const int64_t granule = teams.members * (along == kByDepth ? count : 1);
  Parts parts(product, wanted, granule, queue);

  const kernels::MultiplyDirect kernel{
      .product = parts.constants(along, along == kByDepth ? 1 : count,
                                 variant_for({product.dtype()}, queue)),
      .along = along,
      .count = count,
      .held = held,
      .unroll = unroll,
      .exchanges = exchanges(teams, queue),
      .has_left = has_left(product)};
  kernels::ProductArgs args = parts.args();
  args.down = down;
  args.across = steps_of(kByColumn);
  args.matrices = steps_of(kByBatch);
  args.result_step = static_cast<i32>(product.batch.axes[0].stride[kOfResult]);
  args.addend_step = static_cast<i32>(product.batch.axes[0].stride[kOfAddend]);
  args.team = teams.shape();
  if (along == kByBatch) {
    product.batch.vectorise(count);
    product.batch.merge();
  }
  const Grid grid{.blocks = teams.workgroups_for(blocks),
                  .parts = parts.count(),
                  .depth = ceil_div(own_steps, parts.count())};
  queue.launch(Launch(kernel, grid, args, unranked(product.batch))
                   .touching(product.footprint)
                   .continuing(product.continues));
  parts.finish();
}

}  // namespace strew::math
