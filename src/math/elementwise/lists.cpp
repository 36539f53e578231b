// The kernels that take many dense runs in one launch.
#include <cmath>

#include "backend/gpu/families.h"
#include "math/elementwise/terms.h"

namespace strew::math {
namespace {

using kernels::kThreads;
using Runs = std::span<const Run>;

// Runs of one length in several lists. A list that is empty is no part of the job.
class Lists {
 public:
  Lists(std::span<const Runs> lists, DType type, int unroll)
      : lists_(lists), size_(size_of(type)), unroll_(unroll) {
    uintptr_t addresses = 0;
    for (const Runs list : lists) {
      for (const Run& run : list) addresses |= reinterpret_cast<uintptr_t>(run.data);
    }
    count_ = addresses % kWidestWord == 0 ? kWidestWord / size_ : 1;
  }

  /// The elements in a pack, and those that a workgroup takes.
  int count() const { return count_; }
  int64_t share() const { return int64_t{kThreads} * unroll_ * count_; }

  /// Launches until every run is done. `complete(entry, run, first)` adds what is the kernel's own
  /// to the entry for a run's elements from `first` on.
  template <typename Kernel>
  void launch(const Kernel& kernel, typename Kernel::Arguments& args, Queue& queue,
              const auto& complete) const {
    kernels::RunTable& table = args.table;
    bool continues = false;
    const auto flush = [&] {
      const Grid grid{.blocks = table.runs[table.count - 1].end, .depth = 2 * unroll_};
      queue.launch(Launch(kernel, grid, args).continuing(std::exchange(continues, true)));
      table.count = 0;
    };
    const int64_t most = queue.strategies().tuning.most_steps;
    for (size_t r = 0; r < lists_[0].size(); ++r) {
      for (int64_t first = 0; first < lists_[0][r].count; first += most) {
        kernels::RunArgs& entry = table.runs[table.count];
        for (size_t l = 0; l < lists_.size(); ++l) {
          if (lists_[l].empty()) continue;
          entry.data[l] = static_cast<const std::byte*>(lists_[l][r].data) + first * size_;
        }
        entry.count = std::min(most, lists_[0][r].count - first);
        entry.end = (table.count == 0 ? 0 : table.runs[table.count - 1].end) +
                    ceil_div(entry.count, share());
        complete(entry, r, first);
        if (++table.count == kernels::kListRuns) flush();
      }
    }
    if (table.count != 0) flush();
  }

 private:
  std::span<const Runs> lists_;
  int size_;
  int unroll_;
  int count_;
};

}  // namespace

void map_lists(Runs out, Op op, DType type, std::span<const ListTerm> terms, Queue& queue) {
  check_domain(op, type);
  const Variant variant = variant_for({type}, queue);
  kernels::MapListsArgs args{};
  std::array<Runs, kMostTerms> lists{out};
  std::span<const Scalar> numbers;
  Digits types, sources;
  for (int t = 0; t < std::ssize(terms); ++t) {
    if (const auto* number = std::get_if<Scalar>(&terms[t])) {
      args.terms[t] = wide_number(*number, op, type, variant).as<kernels::Bits>();
    } else if (const auto* each = std::get_if<std::span<const Scalar>>(&terms[t])) {
      numbers = *each;
      sources.set(t, Source::FromRunsNumber);
    } else if (const auto* element = std::get_if<ConstView>(&terms[t])) {
      args.terms[t].low = Operand(*element).address;
      types.set(t, element->dtype());
      sources.set(t, Source::FromElement);
    } else {
      lists.at(1 + t) = std::get<Runs>(terms[t]);
      types.set(t, type);
      sources.set(t, Source::FromWord);
    }
  }
  const int unroll = unroll_for(kWidestWord, queue);
  const Lists runs(lists, type, unroll);
  const kernels::MapLists kernel{{.op = op,
                                  .type = type,

                                  .terms = terms.size(),
                                  .term_types = types.digits,
                                  .sources = sources.digits,
                                  .count = runs.count(),
                                  .unroll = unroll,
                                  .variant = variant}};
  runs.launch(kernel, args, queue, [&](kernels::RunArgs& entry, size_t r, int64_t /*first*/) {
    if (!numbers.empty()) entry.number = wide_number(numbers[r], op, type, variant).as<u64>();
  });
}

// The norm of a run is that of its workgroups' norms, which make one row of a matrix of zeros.
void norm_lists(const View& out, Fold norm, Runs runs, DType type, Queue& queue) {
  constexpr int kUnroll = 16;
  const Variant variant = variant_for({type}, queue);
  const Lists lists({&runs, 1}, type, kUnroll);
  const int64_t longest = std::ranges::max(runs, {}, &Run::count).count;
  const Layout matrix({out.count(), std::max<int64_t>(ceil_div(longest, lists.share()), 1)});
  const DType wide = number_type(variant);
  const Scratch scratch = queue.scratch(matrix.count() * size_of(wide));
  const Operand shares(scratch.data(), wide);
  gpu::fill_bytes(scratch.data(), 0, matrix.count() * size_of(wide), queue);

  kernels::NormListsArgs args{};
  const kernels::NormLists kernel{
      .fold = norm, .type = type, .count = lists.count(), .unroll = kUnroll, .variant = variant};
  lists.launch(kernel, args, queue, [&](kernels::RunArgs& entry, size_t r, int64_t first) {
    entry.data[1] = shares.at(r * matrix.size(1) + first / lists.share());
  });
  reduce(View(out.data(), out.dtype(), Layout({out.count(), 1}, {out.stride(0), 0})), norm, wide,
         ConstView(scratch.data(), wide, matrix), {.takes_root = norm == Fold::Norm2}, queue);
}

void optimise(const Step& step, Queue& queue) {
  const Variant variant = variant_for({step.type}, queue);
  const auto bits = [&](double number) { return number_bits(number, variant); };
  kernels::StepArgs args{.table = {},
                         .rate = bits(step.rate),
                         .weight_decay = bits(step.weight_decay),
                         .epsilon = bits(step.epsilon),
                         .beta = {bits(step.beta1), bits(step.beta2)},
                         .complement = {bits(1 - step.beta1), bits(1 - step.beta2)},
                         .log_beta = {bits(std::log(step.beta1)), bits(std::log(step.beta2))},
                         .device_rate = step.device_rate,
                         .gradient_scale = step.gradient_scale,
                         .found_infinity = step.found_infinity,
                         .maximises = step.maximises,
                         .is_nesterov = step.is_nesterov,
                         .is_first = step.is_first};
  const std::array lists{step.parameters, step.gradients, step.means, step.squares,
                         step.largest_squares};
  const int unroll = unroll_for(kWidestWord, queue);
  const Lists runs(lists, step.type, unroll);
  const kernels::OptimiserStep kernel{
      .optimiser = step.optimiser,
      .type = step.type,
      .lists = std::ranges::find_if(lists, &Runs::empty) - lists.begin(),
      .count = runs.count(),
      .unroll = unroll,
      .variant = variant};
  runs.launch(kernel, args, queue, [&](kernels::RunArgs& entry, size_t r, int64_t /*first*/) {
    if (!step.steps.empty()) entry.data[kernels::kStepCount] = step.steps[r].data;
  });
}

}  // namespace strew::math
