// Transposes in registers. The last tile along each axis overlaps the one before it.
// Arrays of vectors take braces: std::array's own constructor is compiled for the baseline, where
// it cannot inline that of a NEON vector.
#include <cstring>

#include "backend/cpu/kernels/moves.h"
#include "core/element.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/transpose.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR

Move choose(const View2d& /*dst*/, const View2d& /*src*/, Shape2d /*shape*/, int /*size*/) {
  return nullptr;
}

#else

namespace hn = hwy::HWY_NAMESPACE;

// Shuffles are cheap within a 128-bit block of a vector, and expensive across blocks.
constexpr int kBlockBytes = 16;

template <int kSize>
using Lane = hwy::UnsignedFromSize<std::min(kSize, 8)>;

template <int kSize, int kBytes>
using Tag = hn::FixedTag<Lane<kSize>, kBytes / sizeof(Lane<kSize>)>;

// Loads each block of a vector from its own address, `stride` bytes apart, which saves shuffles.
template <typename D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::byte* from, int64_t stride) {
  constexpr int kBlocks = hn::MaxLanes(D()) * sizeof(hn::TFromD<D>) / kBlockBytes;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(d, reinterpret_cast<const hn::TFromD<D>*>(from));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, from + kBlocks / 2 * stride, stride),
                       load_blocks(half, from, stride));
  }
}

// A tile is a vector wide and a block high. Each of its blocks is a square, which log2(side)
// perfect shuffles transpose.
template <int kSize, int kBytes>
void transpose_squares(const View2d& dst_view, const View2d& src_view, Shape2d shape,
                       int /*size*/) {
  constexpr int kSide = kBlockBytes / kSize;
  constexpr int kWidth = kBytes / kSize;
  const Tag<kSize, kBytes> d;
  using Tile = std::array<hn::Vec<decltype(d)>, kSide>;
  const View2d dst = dst_view;
  const View2d src = src_view;
  for (int64_t r = 0; r < shape.rows; r += kSide) {
    const int64_t row = std::min(r, shape.rows - kSide);
    for (int64_t c = 0; c < shape.columns; c += kWidth) {
      const int64_t column = std::min(c, shape.columns - kWidth);
      const std::byte* from = src.data + row * kSize + column * src.step;
      Tile tile{};
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i, from += src.step) {
        tile[i] = load_blocks(d, from, kSide * src.step);
      }
#pragma GCC unroll 4
      for (int round = 1; round < kSide; round *= 2) {
        const Tile old = tile;
#pragma GCC unroll 8
        for (int i = 0; i < kSide / 2; ++i) {
          tile[2 * i] = hn::InterleaveLower(d, old[i], old[i + kSide / 2]);
          tile[2 * i + 1] = hn::InterleaveUpper(d, old[i], old[i + kSide / 2]);
        }
      }
      std::byte* to = dst.row(row) + column * kSize;
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i, to += dst.pitch) {
        prefetch(to, kSide * dst.pitch);
        hn::StoreU(tile[i], d, reinterpret_cast<Lane<kSize>*>(to));
      }
    }
  }
}

// From planes to pixels: the rows of `dst` are dense, and have kChannels elements.
template <int kSize, int kBytes, int kChannels>
void interleave(const View2d& dst_view, const View2d& src_view, Shape2d shape, int /*size*/) {
  const Tag<kSize, kBytes> d;
  auto* const pixels = dst_view.row<Lane<kSize> >(0);
  const View2d planes = src_view.transposed();
  for (int64_t next = 0; next < shape.rows; next += kBytes / kSize) {
    const int64_t i = std::min(next, shape.rows - kBytes / kSize);
    const auto plane = [&](int channel) {
      return hn::LoadU(d, planes.row<Lane<kSize> >(channel) + i);
    };
    if constexpr (kChannels == 2) {
      hn::StoreInterleaved2(plane(0), plane(1), d, pixels + 2 * i);
    } else if constexpr (kChannels == 3) {
      hn::StoreInterleaved3(plane(0), plane(1), plane(2), d, pixels + 3 * i);
    } else {
      hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), d, pixels + 4 * i);
    }
  }
}

// A vector of each channel.
template <int kChannels, typename D>
HWY_INLINE std::array<hn::Vec<D>, kChannels> load_pixels(D d, const hn::TFromD<D>* pixels) {
  std::array<hn::Vec<D>, kChannels> v{};
  constexpr int kBytes = kChannels * hn::MaxLanes(D()) * sizeof(*pixels);
  for (int64_t line = 0; line < kBytes; line += kCacheLine) prefetch(pixels, kLookahead + line);
  if constexpr (kChannels == 2) {
    hn::LoadInterleaved2(d, pixels, v[0], v[1]);
  } else if constexpr (kChannels == 3) {
    hn::LoadInterleaved3(d, pixels, v[0], v[1], v[2]);
  } else {
    hn::LoadInterleaved4(d, pixels, v[0], v[1], v[2], v[3]);
  }
  return v;
}

// From pixels to planes: the columns of `src` are dense, and have kChannels elements.
template <int kSize, int kBytes, int kChannels>
void deinterleave(const View2d& dst_view, const View2d& src_view, Shape2d shape, int /*size*/) {
  const Tag<kSize, kBytes> d;
  const auto* const pixels = src_view.row<Lane<kSize> >(0);
  const View2d planes = dst_view;
  for (int64_t next = 0; next < shape.columns; next += kBytes / kSize) {
    const int64_t i = std::min(next, shape.columns - kBytes / kSize);
    const auto v = load_pixels<kChannels>(d, pixels + kChannels * i);
    for (int c = 0; c < kChannels; ++c) hn::StoreU(v[c], d, planes.row<Lane<kSize> >(c) + i);
  }
}

// One plane of pixels that have kChannels elements, for each row. A vector's last pixel may not be
// the row's, since its other channels need not exist.
template <int kSize, int kChannels>
void close_gaps(const View2d& dst_view, const View2d& src_view, Shape2d shape, int /*size*/) {
  const Tag<kSize, HWY_MAX_BYTES> d;
  const int64_t last = shape.columns - 1 - HWY_MAX_BYTES / kSize;
  const View2d dst = dst_view;
  const View2d src = src_view;
  for (int64_t row = 0; row < shape.rows; ++row) {
    auto* const plane = dst.row<Lane<kSize> >(row);
    const auto* const pixels = src.row<Lane<kSize> >(row);
    const auto move = [&](int64_t i) HWY_ATTR {
      hn::StoreU(load_pixels<kChannels>(d, pixels + kChannels * i)[0], d, plane + i);
    };
    for (int64_t i = 0; i < last; i += HWY_MAX_BYTES / kSize) move(i);
    move(last);
    std::memcpy(plane + shape.columns - 1, pixels + kChannels * (shape.columns - 1), kSize);
  }
}

// With the widest vectors that `shape` fills.
template <int kSize, int kBytes = HWY_MAX_BYTES>
Move choose_for(const View2d& dst, const View2d& src, Shape2d shape) {
  constexpr int kWidth = kBytes / kSize;
  if constexpr (kSize <= 8) {
    if (shape.rows >= kWidth && dst.pitch == shape.columns * kSize) {
      if (shape.columns == 2) return interleave<kSize, kBytes, 2>;
      if (shape.columns == 3) return interleave<kSize, kBytes, 3>;
      if (shape.columns == 4) return interleave<kSize, kBytes, 4>;
    }
    if (shape.columns >= kWidth && src.step == shape.rows * kSize) {
      if (shape.rows == 2) return deinterleave<kSize, kBytes, 2>;
      if (shape.rows == 3) return deinterleave<kSize, kBytes, 3>;
      if (shape.rows == 4) return deinterleave<kSize, kBytes, 4>;
    }
  }
  if (shape.columns >= kWidth && shape.rows >= kBlockBytes / kSize) {
    return transpose_squares<kSize, kBytes>;
  }
  if constexpr (kBytes > kBlockBytes) return choose_for<kSize, kBytes / 2>(dst, src, shape);
  return nullptr;
}

// Wider elements are moved as fast one by one. Another thread may be writing the gaps, which are
// loaded and dropped; a race detector would object.
template <int kSize>
Move choose_plane(const View2d& src, Shape2d shape) {
  if constexpr (kSize <= 4 && HWY_IS_TSAN == 0) {
    if (shape.columns <= HWY_MAX_BYTES / kSize) return nullptr;
    if (src.step == int64_t{2} * kSize) return close_gaps<kSize, 2>;
    if (src.step == int64_t{3} * kSize) return close_gaps<kSize, 3>;
    if (src.step == int64_t{4} * kSize) return close_gaps<kSize, 4>;
  }
  return nullptr;
}

Move choose(const View2d& dst, const View2d& src, Shape2d shape, int size) {
  return visit_word(size, [&]<typename W> {
    const Move move = src.pitch == size ? choose_for<sizeof(W)>(dst, src, shape) : nullptr;
    return move != nullptr ? move : choose_plane<sizeof(W)>(src, shape);
  });
}

#endif

}  // namespace
}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::cpu {

HWY_EXPORT(choose);

Move transpose_for(const View2d& dst, const View2d& src, Shape2d shape, int size) {
  if (dst.step != size) return nullptr;
  return HWY_DYNAMIC_DISPATCH(choose)(dst, src, shape, size);
}

}  // namespace strew::cpu
#endif
