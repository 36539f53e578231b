// A libFuzzer target for view construction and the planner. It touches no element, so its extents
// and strides can be of any size. It throws `std::logic_error` when an invariant fails.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace strew::test::planner {

using Shape = std::vector<int64_t>;
/// No sum of a few products of two int64s overflows it.
using Exact = __int128;

/// Up to so many elements are checked one by one.
inline constexpr int64_t kFew = 512;

inline void ensure(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(invariant);
}

/// The fuzzer's bytes as choices. Past their end they are zeros.
class Choices {
 public:
  explicit Choices(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  bool is_spent() const { return next_ >= bytes_.size(); }
  int below(int bound) { return (is_spent() ? 0 : bytes_[next_++]) % bound; }
  /// Mostly small, but also next to any power of two and its negative.
  int64_t number() {
    const int kind = below(256);
    if (kind < 192) return kind < 160 ? kind % 8 : kind - 168;
    if (kind < 224) return below(256);
    const uint64_t power = (uint64_t{1} << below(64)) + kind % 4 - 1;
    return static_cast<int64_t>(kind < 248 ? power : -power);
  }
  size_t rank() { return below(16) < 15 ? below(5) : below(67); }
  Shape numbers(size_t count) {
    Shape list(count);
    for (int64_t& item : list) item = is_spent() ? 1 : number();
    return list;
  }

 private:
  std::span<const uint8_t> bytes_;
  size_t next_ = 0;
};

void try_layout(Choices& choices);
void try_views(Choices& choices);
void try_plans(Choices& choices);

}  // namespace strew::test::planner
