// Transposes in registers. The last tile along each axis overlaps the one before it.
// Arrays of vectors take braces: std::array's own constructor is compiled for the baseline, where
// it cannot inline that of a NEON vector.
#include "core/element.h"
#include "cpu/kernels/moves.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/transpose.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR

Move choose(const Grid& /*dst*/, const Grid& /*src*/, Sheet /*sheet*/, int /*size*/) {
  return nullptr;
}

#else

namespace hn = hwy::HWY_NAMESPACE;

// Shuffles are cheap within this many bytes of a vector, and dear across them.
constexpr int kGroup = 16;

template <int kSize>
using Lane = hwy::UnsignedFromSize<std::min(kSize, 8)>;

template <int kSize, int kBytes>
using Tag = hn::FixedTag<Lane<kSize>, kBytes / sizeof(Lane<kSize>)>;

// Fills each group of a vector from another place, `stride` bytes on. Loads do that for free.
template <typename D>
HWY_INLINE hn::Vec<D> load_groups(D d, const std::byte* from, int64_t stride) {
  constexpr int kGroups = hn::MaxLanes(D()) * sizeof(hn::TFromD<D>) / kGroup;
  if constexpr (kGroups == 1) {
    return hn::LoadU(d, reinterpret_cast<const hn::TFromD<D>*>(from));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_groups(half, from + kGroups / 2 * stride, stride),
                       load_groups(half, from, stride));
  }
}

// A tile is a vector wide and a group high. Each of its groups is a square, which log2(side)
// perfect shuffles turn.
template <int kSize, int kBytes>
void transpose_squares(const Grid& dst_grid, const Grid& src_grid, Sheet sheet, int /*size*/) {
  constexpr int kSide = kGroup / kSize;
  constexpr int kWidth = kBytes / kSize;
  const Tag<kSize, kBytes> d;
  using Tile = std::array<hn::Vec<decltype(d)>, kSide>;
  const Grid dst = dst_grid;
  const Grid src = src_grid;
  for (int64_t r = 0; r < sheet.rows; r += kSide) {
    const int64_t row = std::min(r, sheet.rows - kSide);
    for (int64_t c = 0; c < sheet.count; c += kWidth) {
      const int64_t column = std::min(c, sheet.count - kWidth);
      const std::byte* from = src.data + row * kSize + column * src.step;
      Tile tile{};
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i, from += src.step) {
        tile[i] = load_groups(d, from, kSide * src.step);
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
void interleave(const Grid& dst_grid, const Grid& src_grid, Sheet sheet, int /*size*/) {
  const Tag<kSize, kBytes> d;
  auto* const pixels = dst_grid.row<Lane<kSize> >(0);
  const Grid planes = src_grid.turned();
  for (int64_t next = 0; next < sheet.rows; next += kBytes / kSize) {
    const int64_t i = std::min(next, sheet.rows - kBytes / kSize);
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

// From pixels to planes: the columns of `src` are dense, and have kChannels elements.
template <int kSize, int kBytes, int kChannels>
void deinterleave(const Grid& dst_grid, const Grid& src_grid, Sheet sheet, int /*size*/) {
  const Tag<kSize, kBytes> d;
  const auto* const pixels = src_grid.row<Lane<kSize> >(0);
  const Grid planes = dst_grid;
  for (int64_t next = 0; next < sheet.count; next += kBytes / kSize) {
    const int64_t i = std::min(next, sheet.count - kBytes / kSize);
    std::array<hn::Vec<decltype(d)>, kChannels> v{};
    prefetch(pixels + kChannels * i, kLookahead);
    if constexpr (kChannels == 2) {
      hn::LoadInterleaved2(d, pixels + 2 * i, v[0], v[1]);
    } else if constexpr (kChannels == 3) {
      hn::LoadInterleaved3(d, pixels + 3 * i, v[0], v[1], v[2]);
    } else {
      hn::LoadInterleaved4(d, pixels + 4 * i, v[0], v[1], v[2], v[3]);
    }
    for (int c = 0; c < kChannels; ++c) hn::StoreU(v[c], d, planes.row<Lane<kSize> >(c) + i);
  }
}

// With the widest vectors that the sheet fills.
template <int kSize, int kBytes = HWY_MAX_BYTES>
Move choose_for(const Grid& dst, const Grid& src, Sheet sheet) {
  constexpr int kWidth = kBytes / kSize;
  if constexpr (kSize <= 8) {
    if (sheet.rows >= kWidth && dst.pitch == sheet.count * kSize) {
      if (sheet.count == 2) return interleave<kSize, kBytes, 2>;
      if (sheet.count == 3) return interleave<kSize, kBytes, 3>;
      if (sheet.count == 4) return interleave<kSize, kBytes, 4>;
    }
    if (sheet.count >= kWidth && src.step == sheet.rows * kSize) {
      if (sheet.rows == 2) return deinterleave<kSize, kBytes, 2>;
      if (sheet.rows == 3) return deinterleave<kSize, kBytes, 3>;
      if (sheet.rows == 4) return deinterleave<kSize, kBytes, 4>;
    }
  }
  if (sheet.count >= kWidth && sheet.rows >= kGroup / kSize) {
    return transpose_squares<kSize, kBytes>;
  }
  if constexpr (kBytes > kGroup) return choose_for<kSize, kBytes / 2>(dst, src, sheet);
  return nullptr;
}

Move choose(const Grid& dst, const Grid& src, Sheet sheet, int size) {
  return visit_word(size, [&]<typename W> { return choose_for<sizeof(W)>(dst, src, sheet); });
}

#endif

}  // namespace
}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::cpu {

HWY_EXPORT(choose);

Move transpose_for(const Grid& dst, const Grid& src, Sheet sheet, int size) {
  return HWY_DYNAMIC_DISPATCH(choose)(dst, src, sheet, size);
}

}  // namespace strew::cpu
#endif
