// An LSD radix sort. Each task counts and then places its own range, so the sort is stable.
#include <atomic>

#include "backend/cpu/index/groups.h"
#include "backend/cpu/kernels/memory.h"
#include "core/arithmetic.h"

namespace strew::cpu {
namespace {

// Wider digits would write to more cache lines at once than the L1 and L2 caches hold.
constexpr int kMostBits = 11;
constexpr int kFewestBits = 4;
constexpr int64_t kShortList = 24;

void insertion_sort(std::span<Member> members) {
  for (size_t i = 1; i < members.size(); ++i) {
    const Member member = members[i];
    size_t place = i;
    for (; place > 0 && members[place - 1].group > member.group; --place) {
      members[place] = members[place - 1];
    }
    members[place] = member;
  }
}

bool is_sorted(std::span<const Member> members, int tasks, const Stream& stream) {
  const auto ascends = [&](Range range) {
    return std::ranges::is_sorted(members.subspan(range.begin, range.size() + 1), {},
                                  &Member::group);
  };
  // Most lists that are not sorted show it at once, which spares waking the threads.
  if (!ascends({0, kShortList})) return false;
  std::atomic<bool> sorted = true;
  run_parts(stream, tasks, std::ssize(members) - 1, [&](int64_t /*task*/, Range range) {
    if (!ascends(range)) sorted = false;
  });
  return sorted;
}

struct Digit {
  int shift;
  u32 mask;

  u32 operator()(Member member) const { return (member.group >> shift) & mask; }
};

void count_members(std::span<const Member> members, u32* counts, Digit digit_of) {
  std::fill_n(counts, digit_of.mask + 1, 0);
  for (const Member member : members) ++counts[digit_of(member)];
}

// A counter's load would wait for the address of the member that was stored last, so the places of
// several members are taken before any is stored.
void place_members(Member* to, std::span<const Member> from, u32* places, Digit digit_of) {
  constexpr size_t kAtOnce = 8;
  size_t first = 0;
  for (; first + kAtOnce <= from.size(); first += kAtOnce) {
    std::array<u32, kAtOnce> own;
    for (size_t k = 0; k < kAtOnce; ++k) own[k] = places[digit_of(from[first + k])]++;
    for (size_t k = 0; k < kAtOnce; ++k) {
      prefetch(to + own[k], kCacheLine);
      to[own[k]] = from[first + k];
    }
  }
  for (const Member member : from.subspan(first)) to[places[digit_of(member)]++] = member;
}

void sort_digit(Member* to, std::span<const Member> from, int shift, int bits, u32* counters,
                int tasks, const Stream& stream) {
  const int64_t digits = int64_t{1} << bits;
  const Digit digit_of{shift, static_cast<u32>(digits - 1)};
  run_parts(stream, tasks, std::ssize(from), [&](int64_t task, Range range) {
    count_members(from.subspan(range.begin, range.size()), counters + task * digits, digit_of);
  });
  u32 before = 0;
  for (int64_t digit = 0; digit < digits; ++digit) {
    for (int task = 0; task < tasks; ++task) {
      before += std::exchange(counters[task * digits + digit], before);
    }
  }
  run_parts(stream, tasks, std::ssize(from), [&](int64_t task, Range range) {
    place_members(to, from.subspan(range.begin, range.size()), counters + task * digits, digit_of);
  });
}

}  // namespace

int64_t sort_bytes(int64_t count) {
  if (count <= kShortList) return 0;
  return round_up(count * sizeof(Member), kCacheLine) +
         round_up((count + (1 << kFewestBits)) * sizeof(u32), kCacheLine);
}

void sort_members(std::span<Member> members, uint32_t last_group, std::byte* scratch,
                  const Stream& stream) {
  const int64_t count = std::ssize(members);
  if (count <= kShortList) return insertion_sort(members);
  const int tasks = task_count(stream, count >> kFewestBits, 2.0 * count * sizeof(Member));
  if (is_sorted(members, tasks, stream)) return;

  const int key_bits = std::bit_width(last_group);
  // A task has no more counters than members, which bounds their scratch.
  const int most_bits = std::clamp(floor_log2(count / tasks), kFewestBits, kMostBits);
  const int bits = static_cast<int>(ceil_div(key_bits, ceil_div(key_bits, most_bits)));
  auto* const counters =
      reinterpret_cast<u32*>(scratch + round_up(count * sizeof(Member), kCacheLine));
  std::span from = members;
  std::span to(reinterpret_cast<Member*>(scratch), count);
  for (int shift = 0; shift < key_bits; shift += bits, std::swap(from, to)) {
    sort_digit(to.data(), from, shift, bits, counters, tasks, stream);
  }
  if (from.data() == members.data()) return;
  run_parts(stream, tasks, count, [&](int64_t /*task*/, Range range) {
    std::copy_n(&from[range.begin], range.size(), &members[range.begin]);
  });
}

}  // namespace strew::cpu
