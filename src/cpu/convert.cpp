#include "cpu/convert.h"

#include <algorithm>
#include <cstring>

#include "cpu/vectors.h"

namespace strew::cpu {
namespace {

template <typename To, typename From, bool kConjugate = false>
STREW_WIDEST_VECTORS void convert_run(void* dst, int64_t dst_stride, const void* src,
                                      int64_t src_stride, int64_t count) {
  auto* to = static_cast<To*>(dst);
  const auto* from = static_cast<const From*>(src);
  const auto converted = [](From x) {
    return kConjugate ? conjugate(convert<To>(x)) : convert<To>(x);
  };
  if (dst_stride == 1 && src_stride == 1) {
    if constexpr (kSame<To, From> && !kConjugate) {
      std::memcpy(dst, src, count * sizeof(To));
    } else {
      for (int64_t i = 0; i < count; ++i) to[i] = converted(from[i]);
    }
  } else if (dst_stride == 1 && src_stride == 0) {
    if constexpr (sizeof(To) == 1) {
      std::memset(dst, bit_cast<u8>(converted(*from)), count);
    } else {
      std::fill_n(to, count, converted(*from));
    }
  } else {
    for (int64_t i = 0; i < count; ++i) to[i * dst_stride] = converted(from[i * src_stride]);
  }
}

// The loop that writes `to` from elements of type From.
template <typename From>
Converter::Loop loop_from(DType to, bool conjugate) {
  return visit_dtype(to, [&]<typename To>() -> Converter::Loop {
    if constexpr (kComplex<To> && kComplex<From>) {
      if (conjugate) return convert_run<To, From, true>;
    }
    return convert_run<To, From>;
  });
}

}  // namespace

Converter::Converter(DType to, DType from, bool conjugate)
    : to_size_(size_of(to)), from_size_(size_of(from)) {
  if (to == from && !conjugate) {
    finish_ = visit_word(to_size_, []<typename W>() -> Loop { return convert_run<W, W>; });
  } else if (to == from && to == DType::Complex32) {
    finish_ = convert_run<Complex<Half>, Complex<Half>, true>;  // Keeps the payload of a NaN.
  } else {
    visit_dtype(from, [&]<typename From> {
      if (to == wide_dtype(from) && !conjugate) {
        finish_ = convert_run<Wide<From>, From>;
        return;
      }
      if constexpr (!kSame<From, Wide<From>>) widen_ = convert_run<Wide<From>, From>;
      finish_ = loop_from<Wide<From>>(to, conjugate);
    });
  }
}

void Converter::through_buffer(void* dst, int64_t dst_stride, const void* src, int64_t src_stride,
                               int64_t count) const {
  alignas(64) std::array<std::byte, kBlock * sizeof(Complex<float>)> buffer;
  for (int64_t first = 0; first < count; first += kBlock) {
    const int64_t length = std::min(kBlock, count - first);
    widen_(buffer.data(), 1, static_cast<const std::byte*>(src) + first * src_stride * from_size_,
           src_stride, length);
    finish_(static_cast<std::byte*>(dst) + first * dst_stride * to_size_, dst_stride, buffer.data(),
            1, length);
  }
}

}  // namespace strew::cpu
