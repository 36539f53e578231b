// The search for a bincount's length.
#include <vector>

#include "backend/gpu/families.h"

namespace strew::gpu {
namespace {

// Calls `first` with an empty record, and then searches `list`. If `first` returns the record, the
// search is made only if that holds a bad index by then, and otherwise gives nothing.
template <typename First>
std::optional<int64_t> search(const Walk& list, Queue& queue, const First& first) {
  if (queue.is_capturing()) {
    fail<UnsupportedError>(
        "bincount: finding the length waits for the stream, which a graph capture forbids; give "
        "the output instead");
  }
  constexpr int64_t kRecordWords = sizeof(kernels::BadIndex) / sizeof(u64);
  std::vector<u64> found(kRecordWords + queue.strategies().candidates_for(list, queue));
  const auto bytes = static_cast<int64_t>(std::span(found).size_bytes());
  const Scratch scratch = queue.scratch(bytes);
  fill_bytes(scratch.data(), 0, bytes, queue);

  kernels::BadIndex* const only_if = first(scratch.data<kernels::BadIndex>());
  queue.strategies().bincount_largest(list, scratch.data<u64>() + kRecordWords, only_if, queue);
  queue.download(found.data(), scratch.data(), bytes);
  if (only_if != nullptr && found[0] == kernels::kRecordEmpty) return std::nullopt;
  return *std::max_element(found.begin() + kRecordWords, found.end());
}

}  // namespace

int64_t largest(const Walk& list, Queue& queue) {
  return *search(list, queue, [](kernels::BadIndex* /*record*/) { return nullptr; });
}

std::optional<int64_t> try_scatter(const ScatterPlan& plan, const Start& start, Queue& queue) {
  return search(index_list(plan.flatten()), queue, [&](kernels::BadIndex* record) {
    queue.report_to(record);
    scatter(plan, start, queue);
    return record;
  });
}

}  // namespace strew::gpu
