#include "strew/detail/grouping.h"

#include "ops/checks.h"

namespace strew {
namespace {

using Access = detail::GroupingAccess;

void check_count(const char* name, int64_t count, int64_t most) {
  if (count < 0 || count > most) {
    fail<ValueError>("Grouping: {} is {}; it must lie in [0, {}]", name, count, most);
  }
}

// One allocation, since making and freeing one is slow on a GPU.
struct Storage {
  Storage(int64_t entries, Device device)
      : words(Tensor::allocate({3 * entries}, DType::Int32, device)),
        memory{{words.data(), DType::Bits64, Layout({entries}), device},
               words.slice(0, 2 * entries, {})} {}

  Tensor words;
  detail::GroupingMemory memory;
};

}  // namespace

void Access::check_size(int64_t size, int64_t entries) {
  check_count("the number of groups", size, kMostGroups);
  check_count("the number of entries", entries, kMostMembers);
}

void Access::sort_index(const GroupingMemory& memory, const ConstView& index, int64_t size,
                        std::optional<int64_t> padding, const Stream& stream) {
  const Checks check{"Grouping", stream};
  check.integer_list({"index", index});
  if (index.empty()) return;
  operators_of(stream).group(noted(plan_groups(index, false, size, padding, memory)), stream);
}

void Access::expand_offsets(const GroupingMemory& memory, const ConstView& offsets,
                            const Stream& stream) {
  const Checks check{"Grouping", stream};
  check.integer_list({"offsets", offsets});
  operators_of(stream).group(noted(plan_groups(offsets, true, offsets.count() - 1, {}, memory)),
                             stream);
}

Grouping Grouping::of_index(const ConstView& index, int64_t size, std::optional<int64_t> padding,
                            const Stream& stream) {
  Access::check_size(size, index.count());
  const Storage storage(index.count(), stream.device());
  Access::sort_index(storage.memory, index, size, padding, stream);
  Grouping grouping(storage.memory.members, storage.memory.index, size);
  grouping.storage_ = storage.words;
  return grouping;
}

Grouping Grouping::of_offsets(const ConstView& offsets, int64_t entries, const Stream& stream) {
  if (offsets.empty()) {
    fail<ShapeError>("Grouping: offsets is empty; it must hold one more than there are groups");
  }
  Access::check_size(offsets.count() - 1, entries);
  const Storage storage(entries, stream.device());
  Access::expand_offsets(storage.memory, offsets, stream);
  Grouping grouping(storage.memory.members, storage.memory.index, offsets.count() - 1);
  grouping.storage_ = storage.words;
  return grouping;
}

}  // namespace strew
