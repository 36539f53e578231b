// An LSD radix sort. Each task counts and then places its own range, so the sort is stable.
#include <atomic>

#include "backend/cpu/index/groups.h"
#include "core/arithmetic.h"

namespace strew::cpu {
namespace {

// Wider digits would write to more cache lines at once than the L1 and L2 caches hold.
constexpr int kMostBits = 11;
constexpr int kFewestBits = 4;
constexpr int64_t kShortList = 24;
// A task has at least this many members for each of its counters, which bounds their scratch.
constexpr int64_t kMembersPerDigit = 2;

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

void sort_digit(Member* to, std::span<const Member> from, int shift, int bits, u32* counters,
                int tasks, const Stream& stream) {
  const int64_t digits = int64_t{1} << bits;
  const auto for_each_member = [&](const auto& prepare, const auto& visit) {
    run_parts(stream, tasks, std::ssize(from), [&](int64_t task, Range range) {
      u32* const own = counters + task * digits;
      prepare(own);
      const u32 mask = digits - 1;
      const int lowest = shift;
      for (const Member member : from.subspan(range.begin, range.size())) {
        visit(own[(member.group >> lowest) & mask], member);
      }
    });
  };
  for_each_member([&](u32* own) { std::fill_n(own, digits, 0); },
                  [](u32& count, Member /*member*/) { ++count; });
  u32 before = 0;
  for (int64_t digit = 0; digit < digits; ++digit) {
    for (int task = 0; task < tasks; ++task) {
      before += std::exchange(counters[task * digits + digit], before);
    }
  }
  for_each_member([](u32* /*own*/) {}, [to](u32& place, Member member) { to[place++] = member; });
}

}  // namespace

int64_t sort_bytes(int64_t count) {
  if (count <= kShortList) return 0;
  return round_up(count * sizeof(Member), kCacheLine) +
         round_up((count / kMembersPerDigit + (1 << kFewestBits)) * sizeof(u32), kCacheLine);
}

void sort_members(std::span<Member> members, uint32_t last_group, std::byte* scratch,
                  const Stream& stream) {
  const int64_t count = std::ssize(members);
  if (count <= kShortList) return insertion_sort(members);
  const int tasks =
      task_count(stream, count / (kMembersPerDigit << kFewestBits), 2.0 * count * sizeof(Member));
  if (is_sorted(members, tasks, stream)) return;

  const int key_bits = std::bit_width(last_group);
  const int most_bits =
      std::clamp(floor_log2(count / tasks / kMembersPerDigit), kFewestBits, kMostBits);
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
