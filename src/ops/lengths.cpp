// The operators that take the lengths of groups: their offsets, and `repeat_interleave`.
#include "ops/checks.h"
#include "strew/detail/grouping.h"
#include "strew/detail/indexing.h"

namespace strew {
namespace {

void check_length(const Checks& check, const char* name, int64_t length) {
  if (length <= kMostMembers) return;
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

}  // namespace

void detail::scan_lengths(const char* op, const View& offsets, const ConstView& lengths,
                          std::optional<int64_t> total, const Stream& stream) {
  const Checks check{op, stream};
  check.integer_list({"lengths", lengths});
  check_length(check, "lengths", lengths.count());
  scan(check, offsets, lengths, total, stream);
}

void detail::repeat_interleave(const ConstView& repeats, std::optional<int64_t> length,
                               const AllocateResult& allocate, const Stream& stream) {
  const Checks check{"repeat_interleave", stream};
  check.integer_list({"repeats", repeats});
  const int64_t groups = repeats.count();
  check_length(check, "repeats", groups);
  const Temporary offsets(DType::Int64, Layout({groups + 1}), stream);
  const auto make_out = [&](int64_t count) {
    check_length(check, "the result", count);
    const View out = allocate(count);
    check.integer_list({"out", out});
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
