#pragma once

#include "check/reference/random.h"
#include "strew/strew.h"

namespace strew::check {

/// How a tensor lies in its storage.
enum class Style : uint8_t {
  Dense,
  /// Dense, but one element past an aligned address.
  Offset,
  /// Rows of a wider matrix, at every alignment.
  Padded,
  /// Column-major.
  Transposed,
  /// Dimensions in a random order, some with gaps, some reversed.
  Scrambled,
};

inline constexpr std::array kStyles{Style::Dense, Style::Offset, Style::Padded, Style::Transposed,
                                    Style::Scrambled};

/// A tensor whose margins and gaps hold poison, as do its elements unless it is given values.
class Guarded : public Tensor {
 public:
  Guarded(DType dtype, const Shape& shape, Style style, Random& random, const Stream& stream,
          const Array* values = nullptr);

  /// The values. Throws if any poison outside them has changed.
  Array read() const;
  bool is_untouched() const { return download() == original_; }

 private:
  std::vector<std::byte> download() const;
  Tensor storage() const;
  /// Calls `visit(position, byte offset in the storage)` on each element.
  void for_each_offset(const std::function<void(int64_t, int64_t)>& visit) const;

  Stream stream_;
  std::vector<std::byte> original_;
};

/// Where one trial makes its tensors.
struct Rig {
  Guarded place(const Array& array, Style style = Style::Dense) {
    return {array.dtype, array.shape, style, random, stream, &array};
  }
  Guarded poisoned(DType dtype, const Shape& shape, Style style = Style::Dense) {
    return {dtype, shape, style, random, stream};
  }

  Stream stream;
  Random random;
};

/// The values of a tensor that the library made.
Array values_of(const ConstView& made, const Stream& stream);

/// The dtype, shape, strides and offset, for a trace.
std::string describe(const Tensor& tensor);

}  // namespace strew::check
