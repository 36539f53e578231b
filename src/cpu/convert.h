// Moving and converting strided runs of elements: the inner loop of most CPU kernels.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/dtypes.h"

namespace strew::cpu {

/// Elements in a block buffer. A few such buffers of the widest dtype fit in the L1 cache.
inline constexpr int64_t kBlock = 512;

/// An opaque element, which may alias any type and lie at any address.
template <int kBytes>
struct [[gnu::may_alias]] Word {
  std::array<std::byte, kBytes> bytes;
};

/// Calls `visitor.operator()<Word<bytes>>()`.
template <typename Visitor>
auto visit_word(int bytes, Visitor&& visitor) {
  switch (bytes) {
    case 1: return visitor.template operator()<Word<1>>();
    case 2: return visitor.template operator()<Word<2>>();
    case 4: return visitor.template operator()<Word<4>>();
    case 8: return visitor.template operator()<Word<8>>();
    default: return visitor.template operator()<Word<16>>();
  }
}

/// Copies runs from one dtype to another. Narrow sources are widened into a block buffer first,
/// which takes half the loops that one for each pair of dtypes would.
class Converter {
 public:
  Converter(DType to, DType from, bool conjugate = false);

  /// Strides are in elements. The runs are disjoint, or identical and of one dtype.
  void operator()(void* dst, int64_t dst_stride, const void* src, int64_t src_stride,
                  int64_t count) const {
    if (widen_ == nullptr) {
      finish_(dst, dst_stride, src, src_stride, count);
    } else {
      through_buffer(dst, dst_stride, src, src_stride, count);
    }
  }

  using Loop = void (*)(void* dst, int64_t dst_stride, const void* src, int64_t src_stride,
                        int64_t count);

 private:
  void through_buffer(void* dst, int64_t dst_stride, const void* src, int64_t src_stride,
                      int64_t count) const;

  Loop widen_ = nullptr;
  Loop finish_;
  int to_size_;
  int from_size_;
};

}  // namespace strew::cpu
