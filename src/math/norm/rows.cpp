#include "math/kernels/norm.h"
#include "math/reduce/states.h"
#include "math/teams.h"

namespace strew::math {
namespace {

// The elements that a thread holds. In the backward pass each takes up to seven registers.
constexpr int64_t kElementsHeld = 32;
constexpr int64_t kElementsHeldBackward = 16;
// Each is a load of its own, with an address. Single elements take fewer registers.
constexpr int64_t kMostPacksHeld = 4;
// The rows that a team takes in the backward pass, so that its sums are a small part of its
// traffic.
constexpr int64_t kTurnsPerSums = 8;

// How teams hold the rows of a dense matrix.
struct Rows {
  // `moved` are the tensors that are read or written in packs.
  Rows(const ConstView& x, std::initializer_list<const ConstView*> moved, int64_t elements,
       const Queue& queue)
      : rows(x.size(0)), columns(x.size(1)) {
    uint64_t multiples = columns | kWidestWord / size_of(x.dtype());
    for (const ConstView* view : moved) {
      if (view != nullptr) multiples |= Operand(*view).address / size_of(view->dtype());
    }
    count = 1 << std::countr_zero(multiples);
    const int64_t packs = columns / count;
    const int64_t most =
        std::min(elements / count, count == 1 ? 2 * kMostPacksHeld : kMostPacksHeld);
    teams = {
        std::min<int64_t>(ceil_pow2(ceil_div(packs, most)), std::min(queue.limits().threads, 512)),
        1};
    held = std::min(ceil_div(packs, teams.members), most);
    chunks = ceil_div(packs, teams.members * held);
    if (rows > INT32_MAX || chunks > 4 * kMostThreadSteps) {
      fail<UnsupportedError>("a norm of {} rows of {} is beyond strew's limits", rows, columns);
    }
  }

  kernels::RowNormConstants constants(const ConstView& x, const Affine& affine, const Saved& saved,
                                      const Queue& queue) const {
    const ConstView* list = affine.weight != nullptr ? affine.weight : affine.bias;
    return {.type = x.dtype(),
            .affine_type = list != nullptr ? list->dtype() : x.dtype(),
            .saved_type = saved.scale.dtype(),
            .centres = saved.mean != nullptr,
            .has_weight = affine.weight != nullptr,
            .has_bias = affine.bias != nullptr,
            .count = count,
            .held = held,
            .chunked = chunks > 1,
            .exchanges = exchanges(teams, queue),
            .variant = variant_for({x.dtype()}, queue)};
  }

  kernels::RowNormArgs args(const ConstView& x, const Saved& saved) const {
    kernels::RowNormArgs made{};
    made.x = x.data();
    made.mean = saved.mean != nullptr ? saved.mean->data() : nullptr;
    made.scale = saved.scale.data();
    made.team = teams.shape();
    made.rows = rows;
    made.columns = columns;
    made.chunks = chunks;
    return made;
  }

  int64_t rows;
  int64_t columns;
  int count;
  Teams teams{};
  int64_t held;
  int64_t chunks;
};

}  // namespace

void normalise_rows(const View& out, const Saved& saved, const ConstView& x, const Affine& affine,
                    double epsilon, Queue& queue) {
  const Rows rows(x, {&x, &out, affine.weight, affine.bias}, kElementsHeld, queue);
  const kernels::NormRows kernel{rows.constants(x, affine, saved, queue)};
  kernels::RowNormArgs args = rows.args(x, saved);
  args.result = out.data();
  args.weight = data_of(affine.weight);
  args.bias = data_of(affine.bias);
  args.epsilon = number_bits(epsilon, kernel.rows.variant.get());
  const Grid grid{.blocks = rows.teams.workgroups_for(rows.rows),
                  .threads = rows.teams.threads(),
                  .depth = 2 * rows.chunks * rows.held};
  queue.launch(Launch(kernel, grid, args)
                   .touching(footprint_of({&out, saved.mean, &saved.scale},
                                          {&x, affine.weight, affine.bias})));
}

void normalise_rows_backward(const Gradients& out, const ConstView& grad, const ConstView& x,
                             const Saved& saved, const ConstView* weight, Queue& queue) {
  const Rows rows(x, {&x, &grad, out.input, weight}, kElementsHeldBackward, queue);
  const kernels::NormRowsBackward kernel{rows.constants(x, {weight, nullptr}, saved, queue)};
  const bool sums = out.weight != nullptr || out.bias != nullptr;
  const int64_t busy = ceil_div(kBusyThreads / 4, rows.teams.members);
  const int64_t wanted =
      sums ? std::clamp(rows.rows / kTurnsPerSums, ceil_div(busy, 8), busy) : rows.rows;
  const int64_t turns =
      std::min(ceil_div(rows.rows, wanted), ceil_div(kMostThreadSteps / 4, rows.chunks));
  const int64_t teams = ceil_div(rows.rows, turns);

  const DType wide = wide_dtype(x.dtype());
  const Layout pairs({teams, rows.columns});
  const States states(Fold::GradientSums, wide, sums ? pairs.count() : 0, queue);
  kernels::RowNormArgs args = rows.args(x, saved);
  args.result = out.input != nullptr ? out.input->data() : nullptr;
  args.grad = grad.data();
  args.weight = data_of(weight);
  args.sums = states.first().at();
  args.teams = teams;
  args.turns = turns;
  queue.launch({kernel,
                {.blocks = rows.teams.workgroups_for(teams),
                 .threads = rows.teams.threads(),
                 .depth = 2 * turns * rows.chunks * rows.held},
                args});
  if (!sums) return;
  // A null result is not written.
  const View nowhere(nullptr, out.bias != nullptr ? out.bias->dtype() : wide, {});
  reduce(out.weight != nullptr ? *out.weight : nowhere, Fold::GradientSums, wide,
         ConstView(args.sums, states.first().dtype, pairs), {.second = out.bias}, queue);
}

}  // namespace strew::math
