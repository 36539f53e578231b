// `nll_loss` and its gradient. A label costs a cache miss at worst, so the loops are scalar.
#include <cmath>
#include <numeric>
#include <utility>

#include "backend/cpu/index/index_reader.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/pages.h"
#include "plan/stretches.h"

namespace strew::cpu {
namespace {

constexpr int64_t kShortRow = 32;

// Up to `kBlock` neighbouring labels, which have been checked.
template <typename T>
class Labels {
 public:
  explicit Labels(const LossPlan& plan) : plan_(plan), reader_(plan.walk, plan.classes) {}

  // Calls `visit()` once each block of the steps has been read. Short rows are taken as columns.
  void for_each_block(Range steps, const auto& visit) {
    const Walk& walk = plan_.walk;
    for_each_2d(walk, steps.begin, steps.end, [&](const Offsets& corner, Shape2d shape) {
      const bool transposes = shape.columns < kShortRow && shape.rows > shape.columns;
      along_ = transposes ? second_axis(walk) : walk.axes[0];
      const Axis& across = transposes ? walk.axes[0] : second_axis(walk);
      const auto [length, lines] = transposes ? shape.transposed() : shape;
      const auto take = [&, length = length](int64_t first, int64_t line) {
        at_ = advanced(advanced(corner, along_, first), across, line);
        count_ = std::min(kBlock, length - first);
        reader_.read(block_, at_, along_, count_);
        visit();
      };
      const int64_t blocks = ceil_div(length, kBlock);
      for (int64_t i = 0; i < blocks * lines; ++i) {
        transposes ? take(i / lines * kBlock, i % lines) : take(i % blocks * kBlock, i / blocks);
      }
    });
  }

  // Calls `visit(loss, element, weight)` for each label of the block, or `ignore(loss)`.
  void for_each(const auto& visit, const auto& ignore) const {
    T* const losses = static_cast<T*>(plan_.walk.operands[kValues].at(at_[kValues]));
    T* const table = static_cast<T*>(plan_.walk.operands[kTable].at(at_[kTable]));
    const T one = convert<T>(1);
    const T* const weights = plan_.weights ? static_cast<const T*>(plan_.weights.at(0)) : &one;
    const int64_t ignored = plan_.classes.padding.value_or(-1);
    const Offsets step = along_.stride;
    const int64_t class_step = plan_.classes.stride;
    const int64_t weight_step = plan_.weights.stride;
    for (int64_t i = 0; i < count_; ++i) {
      const int64_t label = block_[i];
      if (label == ignored) {
        ignore(losses[i * step[kValues]]);
      } else {
        visit(losses[i * step[kValues]], table[i * step[kTable] + label * class_step],
              convert<Wide<T>>(weights[label * weight_step]));
      }
    }
  }

  // Writes zero to every class of the block's labels.
  void clear_classes() const {
    const Value zero;
    move_2d(view_of(plan_.walk, kTable, at_, along_, plan_.classes.reach()), broadcast_view(&zero),
            {count_, plan_.classes.bound}, sizeof(T));
  }

 private:
  const LossPlan& plan_;
  IndexReader reader_;
  Axis along_ = kUnitAxis;
  IndexBlock block_;
  Offsets at_{};
  int64_t count_ = 0;
};

// A label's element shares its cache line with those of its neighbours only if they have its class.
double cost_of(const LossPlan& plan) {
  const int64_t line = std::min(plan.classes.bound * size_of(plan.dtype()), kCacheLine);
  return 1.0 * plan.walk.count() * (kEntryCost + line);
}

template <typename T>
void write_losses(const LossPlan& plan, const Stream& stream) {
  parallel_for(stream, plan.walk.count(), cost_of(plan), [&](Range steps) {
    Labels<T> labels(plan);
    labels.for_each_block(steps, [&] {
      labels.for_each(
          [](T& loss, T x, Wide<T> weight) { loss = convert<T>(-convert<Wide<T>>(x) * weight); },
          [](T& loss) { loss = convert<T>(0); });
    });
  });
}

template <typename T>
void reduce_losses(const LossPlan& plan, const Stream& stream) {
  struct Sums {
    double loss;
    double weight;

    Sums operator+(const Sums& other) const { return {loss + other.loss, weight + other.weight}; }
  };
  // A few weights recur, so that their roundings in one long sum would not cancel.
  constexpr int kRun = 32;
  const int64_t count = plan.walk.count();
  const int64_t stretch = stretch_of(count);
  const int64_t stretches = stretches_in(count);
  std::array<Sums, kMostStretches> parts;
  run_jobs(stream, task_count(stream, stretches, cost_of(plan)), stretches, [&](int64_t s) {
    Sums sums{};
    Sums run{};
    int64_t terms = 0;
    Labels<T> labels(plan);
    const auto add = [&](T /*loss*/, T x, double weight) {
      run = run + Sums{-rounded_product(convert<double>(x), weight), weight};
      if (++terms % kRun == 0) sums = sums + std::exchange(run, {});
    };
    labels.for_each_block({s * stretch, std::min((s + 1) * stretch, count)},
                          [&] { labels.for_each(add, [](T /*loss*/) {}); });
    parts[s] = sums + run;
  });

  const Sums total = std::accumulate(parts.begin(), parts.begin() + stretches, Sums{});
  *static_cast<T*>(plan.total_weight) = convert<T>(total.weight);
  *static_cast<T*>(plan.walk.operands[kValues].at()) =
      convert<T>(plan.reduction == LossReduction::Mean ? total.loss / total.weight : total.loss);
}

template <typename T>
void write_gradient(const LossGradientPlan& plan, const Stream& stream) {
  const bool is_mean = plan.reduction == LossReduction::Mean;
  Wide<T> divisor = is_mean ? convert<Wide<T>>(*static_cast<const T*>(plan.total_weight)) : 1;
  if (plan.wide_total != nullptr && std::isinf(divisor)) divisor = *plan.wide_total;
  const auto write = [divisor](T grad, T& x, Wide<T> weight) {
    x = convert<T>(-(convert<Wide<T>>(grad) / divisor) * weight);
  };
  const bool writes_zeros = plan.writes_zeros();
  double cost = cost_of(plan);
  std::optional<OutputPages> output;
  if (writes_zeros) {
    Walk whole = plan.walk;
    whole.add(plan.classes.reach());
    whole = whole.pair(kTable, kTable);
    whole.simplify();
    cost += 1.0 * whole.count() * sizeof(T);
    output.emplace(whole, cost, Writers::Interleaved, stream);
  }
  parallel_for(stream, plan.walk.count(), cost, [&](Range steps) {
    Labels<T> labels(plan);
    labels.for_each_block(steps, [&] {
      if (writes_zeros) labels.clear_classes();
      labels.for_each(write, [](T /*grad*/) {});
    });
  });
}

}  // namespace

void Operators::loss(const LossPlan& plan, const Stream& stream) {
  const HostKernel kernel("loss_terms");
  visit_float(plan.dtype(), [&]<typename T> {
    plan.reduces() ? reduce_losses<T>(plan, stream) : write_losses<T>(plan, stream);
  });
}

void Operators::loss_gradient(const LossGradientPlan& plan, const Stream& stream) {
  const HostKernel kernel("loss_gradient");
  visit_float(plan.dtype(), [&]<typename T> { write_gradient<T>(plan, stream); });
}

}  // namespace strew::cpu
