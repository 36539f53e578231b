#include "backend/cpu/kernels/masks.h"

#include "backend/cpu/kernels/memory.h"

namespace strew::cpu {
namespace {

// A byte counts so many without overflow, in whole vectors.
constexpr int64_t kCountedAtOnce = 192;

// Only the true elements are written: another thread, or a file, may have the others.
template <typename W>
void fill_2d(const View2d x, const View2d mask, Shape2d shape, W value) {
  constexpr int kRun = 16;
  W unused;
  for (int64_t row = 0; row < shape.rows; ++row) {
    const auto choose = [&](int64_t i) {
      const std::array<W*, 2> targets{&unused, &x.at<W>(i, row)};
      *targets[mask.at<u8>(i, row) != 0 ? 1 : 0] = value;
    };
    if (mask.step == 0) {
      if (mask.at<u8>(0, row) == 0) continue;
      for (int64_t i = 0; i < shape.columns; ++i) x.at<W>(i, row) = value;
      continue;
    }
    int64_t i = 0;
    // Many masks have long runs that are all false or all true.
    for (; mask.step == 1 && x.step == sizeof(W) && i + kRun <= shape.columns; i += kRun) {
      constexpr u64 kAllTrue = ~u64{0} / 255;
      std::array<u64, 2> words;
      std::memcpy(words.data(), mask.row(row) + i, kRun);
      if ((words[0] & words[1]) == kAllTrue) {
        std::fill_n(x.row<W>(row) + i, kRun, value);
      } else if ((words[0] | words[1]) != 0) {
#pragma GCC unroll 16
        for (int k = 0; k < kRun; ++k) choose(i + k);
      }
    }
    for (; i < shape.columns; ++i) choose(i);
  }
}

}  // namespace

int64_t count_true(const View2d& mask, Shape2d shape) {
  int64_t total = 0;
  for (int64_t row = 0; row < shape.rows; ++row) {
    int64_t i = 0;
    for (; mask.step == 1 && i + kCountedAtOnce <= shape.columns; i += kCountedAtOnce) {
      const u8* const bytes = mask.row<u8>(row) + i;
      u8 count = 0;
      for (int k = 0; k < kCountedAtOnce; ++k) count += bytes[k] != 0 ? 1 : 0;
      total += count;
    }
    for (; i < shape.columns; ++i) total += mask.at<u8>(i, row) != 0 ? 1 : 0;
  }
  return total;
}

int64_t find_true(int64_t* found, const View2d& mask, Shape2d shape, int64_t step, int64_t pitch) {
  constexpr int kSkipped = 16;
  const View2d bytes = mask;  // A local copy, which no store can alias.
  int64_t count = 0;
  for (int64_t row = 0; row < shape.rows; ++row) {
    const auto note = [&](int64_t i) {
      found[count] = i * step + row * pitch;
      count += bytes.at<u8>(i, row) != 0 ? 1 : 0;
    };
    int64_t i = 0;
    for (; bytes.step == 1 && i + kSkipped <= shape.columns; i += kSkipped) {
      std::array<u64, 2> words;
      std::memcpy(words.data(), bytes.row(row) + i, kSkipped);
      if ((words[0] | words[1]) == 0) continue;
#pragma GCC unroll 16
      for (int k = 0; k < kSkipped; ++k) note(i + k);
    }
    for (; i < shape.columns; ++i) note(i);
  }
  return count;
}

void fill_true(const View2d& x, const View2d& mask, Shape2d shape, int size, const Value& value) {
  visit_word(size, [&]<typename W> { fill_2d(x, mask, shape, value.as<W>()); });
}

}  // namespace strew::cpu
