#include <algorithm>
#include <array>
#include <map>

#include "core/fail.h"
#include "strew/profile.h"

namespace strew {
namespace {

// Like calls, added up.
struct Total {
  Profile::Call sum;
  std::string kernels;
  int64_t calls;
};

using Cells = std::array<std::string, 9>;

// Each once, with a count if it ran more often.
std::string names_of(const std::vector<Profile::Kernel>& kernels) {
  std::vector<std::string> names;
  std::map<std::string, int64_t> counts;
  for (const Profile::Kernel& kernel : kernels) {
    if (counts[kernel.name]++ == 0) names.push_back(kernel.name);
  }
  for (std::string& name : names) {
    if (counts[name] > 1) name = fmt::format("{} x {}", counts[name], name);
  }
  return fmt::to_string(fmt::join(names, "; "));
}

std::vector<Total> totals_of(const std::vector<Profile::Call>& calls) {
  std::vector<Total> totals;
  std::map<std::string, size_t> places;
  for (const Profile::Call& call : calls) {
    const std::string kernels = names_of(call.kernels);
    const std::string key = fmt::format("{}\n{}\n{}\n{}\n{}", call.op, call.device, call.plan,
                                        kernels, call.device_seconds.has_value());
    const auto [place, is_new] = places.try_emplace(key, totals.size());
    if (is_new) {
      totals.push_back({call, kernels, 1});
      continue;
    }
    Total& total = totals[place->second];
    ++total.calls;
    total.sum.bytes += call.bytes;
    total.sum.cache_misses += call.cache_misses;
    if (total.sum.device_seconds) *total.sum.device_seconds += call.device_seconds.value_or(0);
  }
  std::ranges::sort(totals, std::greater(), [](const Total& total) {
    return std::pair(total.sum.device_seconds.value_or(-1), -total.sum.start);
  });
  return totals;
}

Cells cells_of(const Total& total) {
  const Profile::Call& sum = total.sum;
  const std::optional<double> speed = sum.gigabytes_per_second();
  return {sum.op,
          name_of(sum.device),
          fmt::to_string(total.calls),
          fmt::format("{:.3f}", sum.bytes * 1e-6),
          sum.device_seconds ? fmt::format("{:.3f}", *sum.device_seconds * 1e3) : "-",
          speed ? fmt::format("{:.1f}", *speed) : "-",
          fmt::to_string(sum.cache_misses),
          sum.plan,
          total.kernels};
}

}  // namespace

std::string Profile::table() const {
  std::vector<Cells> rows{
      {"operator", "device", "calls", "MB", "ms", "GB/s", "misses", "plan", "kernels"}};
  constexpr size_t kFirstNumber = 2;
  constexpr size_t kLastNumber = 6;
  for (const Total& total : totals_of(calls())) rows.push_back(cells_of(total));

  std::array<size_t, std::tuple_size_v<Cells>> widths{};
  for (const Cells& row : rows) {
    for (size_t c = 0; c < row.size(); ++c) widths[c] = std::max(widths[c], row[c].size());
  }
  std::string text;
  for (const Cells& row : rows) {
    for (size_t c = 0; c < row.size(); ++c) {
      const std::string gap(widths[c] - row[c].size(), ' ');
      text += (c >= kFirstNumber && c <= kLastNumber ? gap + row[c] : row[c] + gap) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace strew
