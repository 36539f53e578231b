// Copies, fills and gathers dense rows, a cache line at a time. A row's last cache line overlaps
// the one before it, so there is no tail loop.
#include "backend/cpu/kernels/moves.h"

#include <cstdlib>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/moves.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A shorter unaligned row has too few whole cache lines for streaming to pay.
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

// A source gives each row's bytes by `at(row, offset)`, and prefetches them by `fetch`.

struct Strided {
  View2d view;

  const std::byte* at(int64_t row, int64_t offset) const { return view.row(row) + offset; }
  void fetch(int64_t row, int64_t offset) const { prefetch(view.row(row), offset); }
};

template <bool kIsCached>
struct Indexed {
  View2d view;
  const int64_t* picks;

  const std::byte* at(int64_t row, int64_t offset) const { return view.row(picks[row]) + offset; }
  void fetch(int64_t row, int64_t offset) const {
    if constexpr (!kIsCached) prefetch(view.row(picks[row]), offset);
  }
};

struct Broadcast {
  /// A cache line of the element, and a word more.
  const std::byte* pattern;

  const std::byte* at(int64_t /*row*/, int64_t offset) const {
    return pattern + (offset & (kWidestWord - 1));
  }
  void fetch(int64_t /*row*/, int64_t /*offset*/) const {}
};

// For rows of at most 2 * kBytes.
template <int kBytes, typename Source>
void move_short_rows(View2d dst, const Source source, Shape2d bytes) {
  if constexpr (kBytes > 1) {
    if (bytes.columns < kBytes) return move_short_rows<kBytes / 2>(dst, source, bytes);
  }
  const int64_t last = bytes.columns - kBytes;
  for (int64_t row = 0; row < bytes.rows; ++row) {
    const int64_t later = std::min(row + kLookahead / kCacheLine, bytes.rows - 1);
    source.fetch(later, 0);
    source.fetch(later, bytes.columns - 1);
    prefetch(dst.row(row), kLookahead / kCacheLine * dst.pitch);
    move_bytes<kBytes>(dst.row(row), source.at(row, 0));
    if (last > 0) move_bytes<kBytes>(dst.row(row) + last, source.at(row, last));
  }
}

template <bool kStreams, bool kFetchesDst = !kStreams, typename Source>
void move_long_rows(View2d dst, const Source source, Shape2d bytes) {
  // A row prefetches the same part of a later row. A long row prefetches within itself.
  const bool fetches_own = bytes.columns > 4 * kLookahead || bytes.rows == 1;
  const int64_t ahead = fetches_own ? 0 : 1 + kLookahead / bytes.columns;
  const int64_t bytes_ahead = fetches_own ? kLookahead : 0;
  for (int64_t row = 0; row < bytes.rows; ++row) {
    std::byte* const to = dst.row(row);
    const int64_t later = std::min(row + ahead, bytes.rows - 1);
    int64_t done = -reinterpret_cast<uintptr_t>(to) % kCacheLine;
    source.fetch(later, 0);
    source.fetch(later, bytes.columns - 1);
    prefetch(dst.row(later));
    prefetch(dst.row(later), bytes.columns - 1);
    // A cached store into a line that is being streamed would stall, so these may not overlap.
    if (done != 0) {
      if constexpr (kStreams) {
        std::memcpy(to, source.at(row, 0), done);
      } else {
        move_bytes<kCacheLine>(to, source.at(row, 0));
      }
    }
    for (; done + kCacheLine <= bytes.columns; done += kCacheLine) {
      source.fetch(later, bytes_ahead + done);
      // Store misses are served in order, while prefetches overlap.
      if constexpr (kFetchesDst) prefetch(dst.row(later), bytes_ahead + done);
      move_bytes<kCacheLine, kStreams>(to + done, source.at(row, done));
    }
    if (done == bytes.columns) continue;
    if constexpr (kStreams) {
      std::memcpy(to + done, source.at(row, done), bytes.columns - done);
    } else {
      done = bytes.columns - kCacheLine;
      move_bytes<kCacheLine>(to + done, source.at(row, done));
    }
  }
}

template <typename Source>
void move_rows(const View2d& dst, const Source& source, Shape2d bytes, bool streams) {
  const auto misalignment =
      (reinterpret_cast<uintptr_t>(dst.data) | dst.pitch | bytes.columns) % kCacheLine;
  if (streams && (misalignment == 0 || bytes.columns >= kStreamedRow)) {
    move_long_rows<true>(dst, source, bytes);
  } else if (bytes.columns > 2 * kCacheLine) {
    move_long_rows<false>(dst, source, bytes);
  } else {
    move_short_rows<kCacheLine>(dst, source, bytes);
  }
}

// memcpy and memset have instructions that overwrite whole cache lines without reading them. They
// are slow to start, and gain only within the caches, where a job that `reads` nothing has more
// room.
bool suits_libc(Shape2d bytes, bool reads) {
  constexpr int64_t kShortest = 4 << 10;
  return bytes.columns >= kShortest && bytes.area() <= limits().shared_cache / (reads ? 8 : 2);
}

// To the hardware's prefetcher, long rows with at most a cache line between them are one run.
bool is_one_run(const View2d& view, Shape2d bytes) {
  const int64_t gap = bytes.rows == 1 ? 0 : view.pitch - bytes.columns;
  return bytes.columns > 2 * kCacheLine && gap >= 0 && gap <= kCacheLine;
}

// For the processors that avoid memcpy. Prefetches only slow their copy of a long run, and so do
// wider vectors if the destination's offset in its page is just past the source's.
void copy_run(std::byte* to, const std::byte* from, int64_t bytes) {
  constexpr int kBytes = 32;
  const int64_t last = bytes - kBytes;
  move_bytes<kBytes>(to, from);
#pragma GCC unroll 4
  for (int64_t at = -reinterpret_cast<uintptr_t>(to) % kBytes; at < last; at += kBytes) {
    move_bytes<kBytes>(to + at, from + at);
  }
  move_bytes<kBytes>(to + last, from + last);
}

template <bool kStreams>
void copy_rows(const View2d& dst, const View2d& src, Shape2d shape, int size) {
  const int64_t bytes = shape.columns * size;
  const bool joins = dst.pitch == bytes && src.pitch == bytes;
  const Shape2d runs = joins ? Shape2d{bytes * shape.rows} : Shape2d{bytes, shape.rows};
  const bool uses_memcpy = limits().uses_memcpy;
  const bool is_plain =
      suits_libc(runs, true) || (!uses_memcpy && is_one_run(dst, runs) && is_one_run(src, runs));
  if (kStreams || !is_plain) return move_rows(dst, Strided{src}, runs, kStreams);
  for (int64_t row = 0; row < runs.rows; ++row) {
    if (uses_memcpy) {
      std::memcpy(dst.row(row), src.row(row), runs.columns);
    } else {
      copy_run(dst.row(row), src.row(row), runs.columns);
    }
  }
}

// Each row repeats an element of its own.
template <typename Bits>
void spread_rows(const View2d dst, const View2d src, Shape2d shape) {
  for (int64_t row = 0; row < shape.rows; ++row) {
    Bits value;
    std::memcpy(&value, src.row(row), sizeof(Bits));
    const auto spread = [&](auto d, int64_t columns) HWY_ATTR {
      const int64_t lanes = hn::Lanes(d);
      if (columns < lanes) return false;
      for (int64_t i = 0; i < columns - lanes; i += lanes) {
        hn::StoreU(hn::Set(d, value), d, dst.row<Bits>(row) + i);
      }
      hn::StoreU(hn::Set(d, value), d, dst.row<Bits>(row) + columns - lanes);
      return true;
    };
    spread(hn::ScalableTag<Bits>(), shape.columns) ||
        spread(hn::CappedTag<Bits, kWidestWord / sizeof(Bits)>(), shape.columns);
  }
}

template <bool kStreams>
void fill_rows(const View2d& dst, const View2d& src, Shape2d shape, int size) {
  const Shape2d bytes{shape.columns * size, src.pitch == 0 ? shape.rows : 1};
  if (src.pitch != 0 && bytes.columns < (kStreams ? kLookahead : 4 * kLookahead)) {
    switch (size) {
      case 1: return spread_rows<uint8_t>(dst, src, shape);
      case 2: return spread_rows<uint16_t>(dst, src, shape);
      case 4: return spread_rows<uint32_t>(dst, src, shape);
      case 8: return spread_rows<uint64_t>(dst, src, shape);
      default: break;
    }
  }
  for (int64_t row = 0; row < shape.rows; row += bytes.rows) {
    alignas(kCacheLine) std::array<std::byte, kCacheLine + kWidestWord> line;
    visit_word(size, [&]<typename W> {
      std::fill_n(reinterpret_cast<W*>(&line), sizeof(line) / sizeof(W), W{*src.row<W>(row)});
    });
    const std::byte* const pattern = line.data();
    const Broadcast source{pattern};
    if (kStreams || !suits_libc(bytes, false)) {
      move_rows(dst.from(0, row), source, bytes, kStreams);
    } else if (std::memcmp(pattern, pattern + 1, kWidestWord) != 0) {
      // Within the caches, a prefetch would only take a store's place.
      move_long_rows<false, false>(dst.from(0, row), source, bytes);
    } else {
      for (int64_t r = row; r < row + bytes.rows; ++r) {
        std::memset(dst.row(r), std::to_integer<int>(*pattern), bytes.columns);
      }
    }
  }
}

// Rows that fill a vector, and whose source runs backwards. Returns whether they do fill one.
template <typename Bits>
bool reverse_vectors(const View2d dst, const View2d src, Shape2d shape) {
  const hn::ScalableTag<Bits> d;
  const int64_t last = shape.columns - hn::Lanes(d);
  for (int64_t row = 0; row < shape.rows && last >= 0; ++row) {
    const auto reverse = [&](int64_t i) HWY_ATTR {
      const auto v = hn::LoadU(d, src.row<Bits>(row) + 1 - i - hn::Lanes(d));
      hn::StoreU(hn::Reverse(d, v), d, dst.row<Bits>(row) + i);
    };
    for (int64_t i = 0; i < last; i += hn::Lanes(d)) reverse(i);
    reverse(last);
  }
  return last >= 0;
}

// The same by shuffles of 16 bytes, for elements of any size up to that, so that a pixel can be
// one.
void reverse_bytes(const View2d dst, const View2d src, Shape2d shape, int size) {
  constexpr int kBytes = 16;
  const int step = kBytes / size * size;
  alignas(kBytes) std::array<uint8_t, kBytes> order{};
  for (int first = 0; first < step; first += size) {
    for (int i = 0; i < size; ++i) order[first + i] = kBytes - size - first + i;
  }
  const int64_t bytes = shape.columns * size;
  // Short rows that follow each other are read forwards on the whole.
  [[maybe_unused]] const int64_t ahead =
      bytes < kLookahead && src.pitch > 0 ? 2 * kLookahead : -kLookahead;
  for (int64_t row = 0; row < shape.rows; ++row) {
    uint8_t* const to = dst.row<uint8_t>(row);
    const uint8_t* const end = src.row<uint8_t>(row) + size;
    int64_t done = 0;
#if HWY_TARGET != HWY_SCALAR
    const hn::Full128<uint8_t> d;
    const auto shuffle = hn::Load(d, order.data());
    const auto reverse = [&](int64_t at) HWY_ATTR {
      hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, end - at - kBytes), shuffle), d, to + at);
    };
    for (; done + 4 * kBytes <= bytes; done += 4 * step) {
      prefetch(to + done, kLookahead);
      prefetch(end - done, ahead);
      for (int k = 0; k < 4; ++k) reverse(done + k * step);
    }
    for (; done + kBytes <= bytes; done += step) reverse(done);
    if (done > 0 && done < bytes && step == kBytes) {
      reverse(bytes - kBytes);
      continue;
    }
#endif
    for (; done < bytes; done += size) {
      for (int i = 0; i < size; ++i) to[done + i] = end[i - done - size];
    }
  }
}

// For dense rows whose source runs backwards.
void reverse_rows(const View2d& dst, const View2d& src, Shape2d shape, int size) {
  const bool is_done = (size == 2 && reverse_vectors<uint16_t>(dst, src, shape)) ||
                       (size == 4 && reverse_vectors<uint32_t>(dst, src, shape)) ||
                       (size == 8 && reverse_vectors<uint64_t>(dst, src, shape));
  if (!is_done) reverse_bytes(dst, src, shape, size);
}

Move rows_for(bool repeats, bool streams) {
  if (repeats) return streams ? fill_rows<true> : fill_rows<false>;
  return streams ? copy_rows<true> : copy_rows<false>;
}

void gather_rows(const View2d& dst, const View2d& src, const int64_t* picks, Shape2d bytes,
                 bool is_cached, bool streams) {
  is_cached ? move_rows(dst, Indexed<true>{src, picks}, bytes, streams)
            : move_rows(dst, Indexed<false>{src, picks}, bytes, streams);
}

}  // namespace
}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::cpu {
namespace {

template <typename W>
void move_strided(const View2d& dst, const View2d& src, Shape2d shape, int /*size*/) {
  // Very short rows are moved as columns, over as many rows as stay in the L1 cache.
  const bool transposes = shape.columns < 8 && shape.rows > shape.columns;
  const int64_t step = transposes ? 128 : shape.rows;
  for (int64_t first = 0; first < shape.rows; first += step) {
    const Shape2d part{shape.columns, std::min(step, shape.rows - first)};
    const View2d to = transposes ? dst.from(0, first).transposed() : dst;
    const View2d from = transposes ? src.from(0, first).transposed() : src;
    const auto [count, rows] = transposes ? part.transposed() : part;
    for (int64_t row = 0; row < rows; ++row) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) to.at<W>(i, row) = from.at<W>(i, row);
    }
  }
}

void move_transposed(const View2d& dst, const View2d& src, Shape2d shape, int size) {
  move_2d(dst.transposed(), src.transposed(), shape.transposed(), size);
}

}  // namespace

HWY_EXPORT(rows_for);
HWY_EXPORT(reverse_rows);
HWY_EXPORT(gather_rows);

namespace {

// Short dense rows that are read in reverse order, each as one element.
void reverse_pixels(const View2d& dst, const View2d& src, Shape2d shape, int size) {
  HWY_DYNAMIC_DISPATCH(reverse_rows)
  (dst, src, {shape.rows}, static_cast<int>(shape.columns) * size);
}

}  // namespace

Move move_for(const View2d& dst, const View2d& src, Shape2d shape, int size, Stores stores) {
  if (dst.step == size && shape.columns > 1) {
    const int64_t bytes = shape.columns * size;
    if (src.step == size && bytes < kWidestWord && dst.pitch == bytes && src.pitch == -bytes) {
      return reverse_pixels;
    }
    const bool repeats =
        src.step == 0 &&
        (src.pitch == 0 || (bytes >= kWidestWord && size < kWidestWord) || bytes >= kLookahead);
    if (repeats || src.step == size) {
      return HWY_DYNAMIC_DISPATCH(rows_for)(repeats, stores == Stores::Streaming);
    }
    if (src.step == -size && bytes >= kWidestWord && shape.columns > 2)
      return HWY_DYNAMIC_DISPATCH(reverse_rows);
    if (const Move move = transpose_for(dst, src, shape, size)) return move;
  } else if (dst.pitch == size && shape.rows > 1) {
    return move_transposed;
  }
  return visit_word(size, []<typename W>() -> Move { return move_strided<W>; });
}

void pick_rows(const View2d& dst, const View2d& src, const int64_t* picks, Shape2d bytes,
               bool is_cached, Stores stores) {
  HWY_DYNAMIC_DISPATCH(gather_rows)(dst, src, picks, bytes, is_cached, stores == Stores::Streaming);
}

void finish_stores(Stores stores) {
  if (stores == Stores::Streaming) hwy::FlushStream();
}

}  // namespace strew::cpu
#endif
