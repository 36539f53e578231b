// Moves, repeats and picks dense rows, a cache line at a time. A row's last line overlaps the one
// before it, so there is no loop over leftovers.
#include "cpu/kernels/moves.h"

#include <cstdlib>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/moves.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A shorter row that splits cache lines would write more of them in parts than it streams.
constexpr int64_t kStreamedRow = 512;

template <int kBytes, bool kStreams = false>
HWY_INLINE void move_bytes(std::byte* to, const std::byte* from) {
  if constexpr (kBytes <= 16 || HWY_TARGET == HWY_SCALAR) {
    std::memcpy(to, from, kBytes);
  } else {
    const hn::CappedTag<uint8_t, kBytes> d;
    for (size_t i = 0; i < kBytes; i += hn::Lanes(d)) {
      const auto v = hn::LoadU(d, reinterpret_cast<const uint8_t*>(from) + i);
      auto* const target = reinterpret_cast<uint8_t*>(to) + i;
      kStreams ? hn::Stream(v, d, target) : hn::StoreU(v, d, target);
    }
  }
}

// A source gives each row's bytes by `at(row, offset)`, and starts to fetch them by `fetch`.

struct Strided {
  Grid grid;

  const std::byte* at(int64_t row, int64_t offset) const { return grid.row(row) + offset; }
  void fetch(int64_t row, int64_t offset) const { prefetch(grid.row(row), offset); }
};

struct Picked {
  Grid grid;
  const int64_t* picks;

  const std::byte* at(int64_t row, int64_t offset) const { return grid.row(picks[row]) + offset; }
  void fetch(int64_t row, int64_t offset) const { prefetch(grid.row(picks[row]), offset); }
};

// One element over and over.
struct Repeated {
  alignas(kCacheLine) std::array<std::byte, kCacheLine + kWidestWord> pattern;

  const std::byte* at(int64_t /*row*/, int64_t offset) const {
    return pattern.data() + (offset & (kWidestWord - 1));
  }
  void fetch(int64_t /*row*/, int64_t /*offset*/) const {}
};

// For rows of at most 2 * kBytes.
template <int kBytes, typename Source>
void move_short_rows(Grid dst, const Source source, Sheet bytes) {
  if constexpr (kBytes > 1) {
    if (bytes.count < kBytes) return move_short_rows<kBytes / 2>(dst, source, bytes);
  }
  const int64_t last = bytes.count - kBytes;
  for (int64_t row = 0; row < bytes.rows; ++row) {
    const int64_t later = std::min(row + kLookahead / kCacheLine, bytes.rows - 1);
    source.fetch(later, 0);
    source.fetch(later, bytes.count - 1);
    prefetch(dst.row(later));
    move_bytes<kBytes>(dst.row(row), source.at(row, 0));
    move_bytes<kBytes>(dst.row(row) + last, source.at(row, last));
  }
}

template <bool kStreams, typename Source>
void move_long_rows(Grid dst, const Source source, Sheet bytes) {
  // A row fetches the same part of a later one, unless it is long enough to fetch its own.
  const bool fetches_own = bytes.count > 4 * kLookahead || bytes.rows == 1;
  const int64_t lead = fetches_own ? 0 : 1 + kLookahead / bytes.count;
  const int64_t bytes_ahead = fetches_own ? kLookahead : 0;
  for (int64_t row = 0; row < bytes.rows; ++row) {
    std::byte* const to = dst.row(row);
    const int64_t later = std::min(row + lead, bytes.rows - 1);
    int64_t done = -reinterpret_cast<uintptr_t>(to) % kCacheLine;
    source.fetch(later, 0);
    source.fetch(later, bytes.count - 1);
    prefetch(dst.row(later));
    prefetch(dst.row(later), bytes.count - 1);
    // A cached store into a line that is being streamed would stall, so these may not overlap.
    if (done != 0) {
      if constexpr (kStreams) {
        std::memcpy(to, source.at(row, 0), done);
      } else {
        move_bytes<kCacheLine>(to, source.at(row, 0));
      }
    }
    for (; done + kCacheLine <= bytes.count; done += kCacheLine) {
      source.fetch(later, bytes_ahead + done);
      // Stores wait for their lines in order, while prefetches wait for many at once.
      if constexpr (!kStreams) prefetch(dst.row(later), bytes_ahead + done);
      move_bytes<kCacheLine, kStreams>(to + done, source.at(row, done));
    }
    if (done == bytes.count) continue;
    if constexpr (kStreams) {
      std::memcpy(to + done, source.at(row, done), bytes.count - done);
    } else {
      done = bytes.count - kCacheLine;
      move_bytes<kCacheLine>(to + done, source.at(row, done));
    }
  }
}

template <typename Source>
void move_rows(const Grid& dst, const Source& source, Sheet bytes, bool streams) {
  const auto misfit =
      (reinterpret_cast<uintptr_t>(dst.data) | dst.pitch | bytes.count) % kCacheLine;
  if (streams && (misfit == 0 || bytes.count >= kStreamedRow)) {
    move_long_rows<true>(dst, source, bytes);
  } else if (bytes.count > 2 * kCacheLine) {
    move_long_rows<false>(dst, source, bytes);
  } else {
    move_short_rows<kCacheLine>(dst, source, bytes);
  }
}

template <bool kStreams>
void copy_rows(const Grid& dst, const Grid& src, Sheet sheet, int size) {
  const int64_t bytes = sheet.count * size;
  const bool joins = dst.pitch == bytes && src.pitch == bytes;
  move_rows(dst, Strided{src}, joins ? Sheet{bytes * sheet.rows} : Sheet{bytes, sheet.rows},
            kStreams);
}

template <bool kStreams>
void fill_rows(const Grid& dst, const Grid& src, Sheet sheet, int size) {
  const int64_t alike = src.pitch == 0 ? sheet.rows : 1;
  for (int64_t row = 0; row < sheet.rows; row += alike) {
    Repeated source;
    visit_word(size, [&]<typename W> {
      std::fill_n(reinterpret_cast<W*>(source.pattern.data()), source.pattern.size() / sizeof(W),
                  W{*src.row<W>(row)});
    });
    move_rows(dst.from(0, row), source, {sheet.count * size, alike}, kStreams);
  }
}

Move rows_for(bool repeats, bool streams) {
  if (repeats) return streams ? fill_rows<true> : fill_rows<false>;
  return streams ? copy_rows<true> : copy_rows<false>;
}

void gather_rows(const Grid& dst, const Grid& src, const int64_t* picks, Sheet bytes,
                 bool streams) {
  move_rows(dst, Picked{src, picks}, bytes, streams);
}

}  // namespace
}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::cpu {
namespace {

// A shorter row takes fewer stores than a pattern for it does.
constexpr int64_t kRepeatedRow = 32;

template <typename W>
void move_strided(const Grid& dst, const Grid& src, Sheet sheet, int /*size*/) {
  // Very short rows are moved as columns, over as many rows as stay in the L1 cache.
  const bool turns = sheet.count < 8 && sheet.rows > sheet.count;
  const int64_t band = turns ? 128 : sheet.rows;
  for (int64_t first = 0; first < sheet.rows; first += band) {
    const Sheet part{sheet.count, std::min(band, sheet.rows - first)};
    const Grid to = turns ? dst.from(0, first).turned() : dst;
    const Grid from = turns ? src.from(0, first).turned() : src;
    const auto [count, rows] = turns ? part.turned() : part;
    for (int64_t row = 0; row < rows; ++row) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) to.at<W>(i, row) = from.at<W>(i, row);
    }
  }
}

void move_turned(const Grid& dst, const Grid& src, Sheet sheet, int size) {
  move_sheet(dst.turned(), src.turned(), sheet.turned(), size);
}

}  // namespace

HWY_EXPORT(rows_for);
HWY_EXPORT(gather_rows);

Move move_for(const Grid& dst, const Grid& src, Sheet sheet, int size, Stores stores) {
  if (dst.step == size && sheet.count > 1) {
    const bool repeats = src.step == 0 && (src.pitch == 0 || sheet.count >= kRepeatedRow);
    if (repeats || src.step == size) {
      return HWY_DYNAMIC_DISPATCH(rows_for)(repeats, stores == Stores::Streaming);
    }
    if (const Move move = src.pitch == size ? transpose_for(dst, src, sheet, size) : nullptr) {
      return move;
    }
  } else if (dst.pitch == size && sheet.rows > 1) {
    return move_turned;
  }
  return visit_word(size, []<typename W>() -> Move { return move_strided<W>; });
}

void pick_rows(const Grid& dst, const Grid& src, const int64_t* picks, Sheet bytes, Stores stores) {
  HWY_DYNAMIC_DISPATCH(gather_rows)(dst, src, picks, bytes, stores == Stores::Streaming);
}

void finish_stores(Stores stores) {
  if (stores == Stores::Streaming) hwy::FlushStream();
}

}  // namespace strew::cpu
#endif
