// Runs cases [first, first + count) of a seed on each backend. They are the same on all of them.
#include <unistd.h>

#include <csignal>
#include <iomanip>

#include "fuzz/operators.h"
#include "support/backend.h"
#include "support/flags.h"

namespace strew::test::fuzz {
namespace {

const uint64_t& seed = number_flag("--seed", 0);
const uint64_t& first_case = number_flag("--first", 0);
const uint64_t& case_count = number_flag("--count", 4100);
// So many cases in a row share their operator, dtypes and options. Where compiling a kernel takes
// far longer than a case, hundreds make a long run affordable.
const uint64_t& streak = number_flag("--streak", 1);

struct Operator {
  /// Up to any space, it is the name in the operator's errors.
  std::string_view name;
  void (*attempt)(Case&);
};

constexpr std::array<Operator, 35> kOperators{{
    {"copy", try_copy},
    {"fill with a number", try_fill_with_number},
    {"fill with a view", try_fill_with_view},
    {"zero", try_zero},
    {"concatenate", try_concatenate},
    {"pad", try_pad},
    {"gather", try_gather},
    {"index_select", try_index_select},
    {"scatter", try_scatter},
    {"scatter of a number", try_scatter_of_number},
    {"index_add", try_index_add},
    {"take", try_take},
    {"put", try_put},
    {"nonzero", try_nonzero},
    {"masked_select", try_masked_select},
    {"masked_scatter", try_masked_scatter},
    {"masked_fill", try_masked_fill},
    {"bincount into an output", try_bincount_into},
    {"bincount for the length", try_bincount_length},
    {"bincount", try_bincount},
    {"histogram", try_histogram},
    {"repeat_interleave", try_repeat_interleave},
    {"nll_loss", try_nll_loss},
    {"nll_loss_backward", try_nll_loss_backward},
    {"softmax", [](Case& c) { try_softmax(c, SoftmaxKind::Plain); }},
    {"safe_softmax", [](Case& c) { try_softmax(c, SoftmaxKind::Safe); }},
    {"log_softmax", [](Case& c) { try_softmax(c, SoftmaxKind::Log); }},
    {"softmax_backward", [](Case& c) { try_softmax_backward(c, SoftmaxKind::Plain); }},
    {"log_softmax_backward", [](Case& c) { try_softmax_backward(c, SoftmaxKind::Log); }},
    {"Grouping of an index", try_grouping_of_index},
    {"Grouping of offsets", try_grouping_of_offsets},
    {"reduce_groups", try_reduce_groups},
    {"dot_groups", try_dot_groups},
    {"softmax_groups", try_softmax_groups},
    {"softmax_groups_backward", try_softmax_groups_backward},
}};

// Cases take these turns, so that the operators with the most strategies get the most.
std::vector<size_t> turns() {
  std::vector<size_t> order(kOperators.size());
  std::iota(order.begin(), order.end(), 0);
  for (size_t i = 0; i < kOperators.size(); ++i) {
    const std::string_view name = kOperators[i].name;
    if (name == "copy" || name == "scatter" || name == "reduce_groups")
      order.insert(order.end(), 2, i);
  }
  return order;
}

constexpr int kMostFailures = 10;

uint64_t mixed(uint64_t a, uint64_t b) { return a * 0x9e3779b97f4a7c15 + b; }

// The command that replays the present case.
std::string replay;

// Prints that command when the process dies, and then lets it die as it would have.
template <int kSignal>
void print_replay_on() {
  static struct sigaction before;
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) {
    std::ignore = write(STDERR_FILENO, replay.data(), replay.size());
    sigaction(kSignal, &before, nullptr);
  };
  [[maybe_unused]] static const int once = sigaction(kSignal, &action, &before);
}

bool has_float64(const Stream& stream) {
  try {
    const Tensor x = Tensor::allocate({1}, DType::Float64, stream.device());
    zero(x, stream);
    x.to(DType::Float32, stream);
    return true;
  } catch (const UnsupportedError&) {
    return false;
  }
}

class Tally {
 public:
  void add(size_t op, Outcome outcome) { ++counts_.at(op).at(static_cast<size_t>(outcome)); }

  void print() const {
    const auto row = [](std::string_view name, const auto& cells) {
      std::cout << std::left << std::setw(24) << name << std::right;
      for (const auto& cell : cells) std::cout << ' ' << std::setw(7) << cell;
      std::cout << '\n';
    };
    row("", kOutcomeNames);
    for (size_t op = 0; op < kOperators.size(); ++op) row(kOperators[op].name, counts_[op]);
  }

  /// A fuzzer whose calls were mostly rejected would pass, and test nothing.
  void expect_mostly_valid() const {
    for (size_t op = 0; op < kOperators.size(); ++op) {
      const int64_t all = std::accumulate(counts_[op].begin(), counts_[op].end(), int64_t{0});
      if (all < 100) continue;
      EXPECT_GT(counts_[op][static_cast<size_t>(Outcome::Right)], all / 4) << kOperators[op].name;
    }
  }

 private:
  std::array<std::array<int64_t, kOutcomeNames.size()>, kOperators.size()> counts_{};
};

using Fuzz = OnEachBackend;
STREW_INSTANTIATE(Fuzz);

TEST_P(Fuzz, FindsNoFault) {
  ASSERT_GT(streak, 0U) << "--streak";
  print_replay_on<SIGABRT>();
  print_replay_on<SIGBUS>();
  print_replay_on<SIGFPE>();
  print_replay_on<SIGSEGV>();
  const Target target{stream, has_float64(stream)};
  const std::vector<size_t> order = turns();
  const std::string start = "replay: " + command + " --backend=" + backend_name({GetParam(), 0}) +
                            " --seed=" + std::to_string(seed) +
                            " --streak=" + std::to_string(streak) + " --count=1 --first=";
  Tally tally;
  int failures = 0;
  for (uint64_t n = first_case; n < first_case + case_count && failures < kMostFailures; ++n) {
    const uint64_t theme = n / streak;
    const size_t op = order[theme % order.size()];
    const std::string_view name = kOperators[op].name;
    replay = start + std::to_string(n) + '\n';
    Case c(name.substr(0, name.find(' ')), mixed(seed, n), ~mixed(seed, theme), target);
    try {
      kOperators[op].attempt(c);
      tally.add(op, c.outcome());
    } catch (const std::exception& failure) {
      ADD_FAILURE() << name << ": " << failure.what() << '\n' << c.describe() << replay;
      ++failures;
    }
  }
  replay.clear();
  tally.print();
  if (target.has_float64) tally.expect_mostly_valid();
}

}  // namespace
}  // namespace strew::test::fuzz

// A sanitizer's report then ends in a signal too.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "abort_on_error=1";
}
extern "C" [[gnu::visibility("default")]] const char* __ubsan_default_options() {
  return "abort_on_error=1:print_stacktrace=1";
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
