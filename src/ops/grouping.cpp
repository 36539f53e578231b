#include "strew/detail/grouping.h"

#include "ops/checks.h"
#include "strew/detail/indexing.h"

namespace strew {
namespace {

using Access = detail::GroupingAccess;

constexpr int64_t kMostEntries = (int64_t{1} << 30) - 1;

void check_count(const char* name, int64_t count, int64_t most) {
  if (count < 0 || count > most) {
    fail<ValueError>("Grouping: {} is {}; it must lie in [0, {}]", name, count, most);
  }
}

void check_list(const Checks& check, Named list) {
  check.list(list);
  check.index_dtype(list);
}

void check_length(const Checks& check, const char* name, int64_t length) {
  if (length <= kMostEntries) return;
  fail<UnsupportedError>("{}: {} has {} elements; the limit is 2^30 - 1", check.op(), name, length);
}

void scan(const Checks& check, const View& offsets, const ConstView& lengths,
          std::optional<int64_t> total, const Stream& stream) {
  if (!lengths.empty()) {
    operators_of(stream).scan(noted(plan_scan(check.op(), offsets, lengths, total)), stream);
  } else if (total.value_or(0) == 0) {
    zero(offsets, stream);
  } else {
    fail<ShapeError>("{}: there are no lengths to sum to {}", check.op(), *total);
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
  check_count("the number of entries", entries, kMostEntries);
}

void Access::sort_index(const GroupingMemory& memory, const ConstView& index, int64_t size,
                        std::optional<int64_t> padding, const Stream& stream) {
  const Checks check{"Grouping", stream};
  check_list(check, {"index", index});
  if (index.empty()) return;
  operators_of(stream).group(noted(plan_groups(index, false, size, padding, memory)), stream);
}

void Access::expand_offsets(const GroupingMemory& memory, const ConstView& offsets,
                            const Stream& stream) {
  const Checks check{"Grouping", stream};
  check_list(check, {"offsets", offsets});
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

void detail::scan_lengths(const char* op, const View& offsets, const ConstView& lengths,
                          std::optional<int64_t> total, const Stream& stream) {
  const Checks check{op, stream};
  check_list(check, {"lengths", lengths});
  check_length(check, "lengths", lengths.count());
  scan(check, offsets, lengths, total, stream);
}

void detail::repeat_interleave(const ConstView& repeats, std::optional<int64_t> length,
                               const AllocateResult& allocate, const Stream& stream) {
  const Checks check{"repeat_interleave", stream};
  check_list(check, {"repeats", repeats});
  const int64_t groups = repeats.count();
  check_length(check, "repeats", groups);
  const Temporary offsets(DType::Int64, Layout({groups + 1}), stream);
  const auto make_out = [&](int64_t count) {
    check_length(check, "the result", count);
    const View out = allocate(count);
    check_list(check, {"out", out});
    if (count > 1 && out.stride(0) != 1) {
      fail<ShapeError>("repeat_interleave: out has a stride of {}; it must be 1", out.stride(0));
    }
    check.disjoint({"out", out}, {"repeats", repeats});
    return out;
  };
  std::optional<View> out;
  if (length) out = make_out(*length);
  scan(check, offsets, repeats, length, stream);
  if (!length) {
    int64_t total = 0;
    copy(View(&total, DType::Int64, {}),
         {Operand(offsets).at(groups), DType::Int64, {}, stream.device()}, stream);
    out = make_out(total);
  }
  if (out->empty()) return;
  const GroupingMemory labels_only{{nullptr, DType::Bits64, {}}, *out};
  operators_of(stream).group(noted(plan_groups(offsets, true, groups, {}, labels_only)), stream);
}

void repeat_interleave(const View& out, const ConstView& repeats, const Stream& stream) {
  detail::repeat_interleave(repeats, out.count(), [&](int64_t /*length*/) { return out; }, stream);
}

}  // namespace strew
