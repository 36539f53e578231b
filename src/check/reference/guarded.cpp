#include "check/reference/guarded.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace strew::check {
namespace {

constexpr int64_t kMargin = 64;
// As a float it is not NaN, so adding to it shows; as an index it is out of bounds.
constexpr std::byte kPoison{0xa5};

Tensor arrange(DType dtype, const Shape& shape, Style style, Random& random, Device device) {
  const bool scrambled = style == Style::Scrambled;
  std::vector<size_t> fastest_first(shape.size());
  std::iota(fastest_first.begin(), fastest_first.end(), 0);
  if (style != Style::Transposed) std::ranges::reverse(fastest_first);
  if (scrambled) random.shuffle(fastest_first);

  Shape strides(shape.size());
  int64_t offset = kMargin + (style == Style::Offset || (scrambled && random.coin()) ? 1 : 0);
  int64_t span = 1;
  for (const size_t d : fastest_first) {
    const int64_t extent = std::max<int64_t>(shape[d], 1);
    if (scrambled && extent > 1 && random.between(0, 3) == 0) span += random.between(1, 4);
    strides[d] = span;
    if (scrambled && random.between(0, 3) == 0) {
      offset += (extent - 1) * span;
      strides[d] = -span;
    }
    span *= extent;
    if (style == Style::Padded && d == fastest_first[0]) span += 3;
  }
  return Tensor::allocate({span + 2 * kMargin + 1}, dtype, device)
      .as_strided(shape, strides, offset);
}

}  // namespace

Guarded::Guarded(DType dtype, const Shape& shape, Style style, Random& random, const Stream& stream,
                 const Array* values)
    : Tensor(arrange(dtype, shape, style, random, stream.device())),
      stream_(stream),
      original_(storage().count() * size_of(dtype), kPoison) {
  if (values != nullptr) {
    for_each_offset(
        [&](int64_t i, int64_t at) { encode(values->values[i], dtype, &original_[at]); });
  }
  copy(storage(), ConstView(original_.data(), dtype, storage().layout()), stream);
  stream.synchronize();
}

Array Guarded::read() const {
  std::vector<std::byte> bytes = download();
  Array array = Array::full(dtype(), shape_of(*this), 0);
  for_each_offset([&](int64_t i, int64_t at) {
    array.values[i] = decode(&bytes[at], dtype());
    std::fill_n(&bytes[at], size_of(dtype()), kPoison);
  });
  if (std::ranges::count(bytes, kPoison) != std::ssize(bytes)) {
    throw std::runtime_error(fmt::format("bytes outside {} were written", describe(*this)));
  }
  return array;
}

std::vector<std::byte> Guarded::download() const {
  std::vector<std::byte> bytes(original_.size());
  copy(View(bytes.data(), dtype(), storage().layout()), storage(), stream_);
  return bytes;
}

Tensor Guarded::storage() const {
  return as_strided({offset() + highest_offset() + 1 + kMargin}, {1}, 0);
}

void Guarded::for_each_offset(const std::function<void(int64_t, int64_t)>& visit) const {
  for_each_element(shape_of(*this), [&](const Shape& where, int64_t i) {
    visit(i, std::inner_product(where.begin(), where.end(), strides().begin(), offset()) *
                 size_of(dtype()));
  });
}

Array values_of(const ConstView& made, const Stream& stream) {
  const DType dtype = made.dtype();
  std::vector<std::byte> bytes(made.count() * size_of(dtype));
  copy(View(bytes.data(), dtype, Layout(made.shape())), made, stream);
  return Array::of(dtype, shape_of(made),
                   [&](int64_t i) { return decode(&bytes[i * size_of(dtype)], dtype); });
}

std::string describe(const Tensor& tensor) {
  return fmt::format("{}{} with strides [{}] at {}", name_of(tensor.dtype()), shape_of(tensor),
                     fmt::join(tensor.strides(), ", "), tensor.offset());
}

}  // namespace strew::check
