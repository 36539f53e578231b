#include "fuzz/argument.h"

#include <bit>

namespace strew::test::fuzz {
namespace {

constexpr std::byte kPoison{0xa5};
constexpr int64_t kAlignment = 64;

// The places between the lowest and the highest element of `x` that hold one.
class Footprint {
 public:
  explicit Footprint(const Argument& x)
      : size_(size_of(x.dtype)),
        lowest_(x.origin + x.lowest_offset() * size_),
        taken_(x.highest_offset() - x.lowest_offset() + 1) {
    for (const int64_t offset : x.offsets) taken_[(x.origin + offset - lowest_) / size_] = true;
  }

  int64_t places() const { return std::ranges::count(taken_, true); }
  bool holds(int64_t byte) const {
    return byte >= lowest_ && (byte - lowest_) / size_ < std::ssize(taken_) &&
           taken_[(byte - lowest_) / size_];
  }

 private:
  int64_t size_;
  int64_t lowest_;
  std::vector<bool> taken_;
};

}  // namespace

DType stand_in(DType dtype) {
  return is_opaque(dtype) ? kWidths[std::countr_zero(unsigned(size_of(dtype)))] : dtype;
}

void Buffer::cover(int64_t begin, int64_t end) {
  if (begin < begin_) {
    const int64_t added = (begin_ - begin + kAlignment - 1) / kAlignment * kAlignment;
    image_.insert(image_.begin(), added, kPoison);
    begin_ -= added;
  }
  image_.resize(std::max(std::ssize(image_), end - begin_), kPoison);
}

void Buffer::upload(const Stream& stream) {
  memory_ = Tensor::allocate({std::ssize(image_)}, DType::UInt8, device_);
  copy(*memory_, ConstView(image_.data(), DType::UInt8, *memory_),
       device_ == stream.device() ? stream : Stream());
}

std::byte* Buffer::address(int64_t offset) const {
  return static_cast<std::byte*>(memory_->data()) + (offset - begin_);
}

void Buffer::download(const Stream& stream) {
  copy(View(image_.data(), DType::UInt8, *memory_), *memory_,
       device_ == stream.device() ? stream : Stream());
}

Argument::Argument(const char* called, DType type, const Layout& layout,
                   std::optional<Sharing> shares)
    : Layout(layout), name(called), dtype(type), sharing(shares), offsets(count()) {
  int64_t done = empty() ? 0 : 1;
  for (int d = rank(); d-- > 0 && !empty(); done *= size(d)) {
    for (int64_t i = done; i < done * size(d); ++i) {
      offsets[i] = offsets[i - done] + stride(d) * size_of(dtype);
    }
  }
}

View Argument::view() const {
  void* data = buffer->address(origin) + (flaw == Flaw::Misaligned ? 1 : 0);
  return {flaw == Flaw::Null ? nullptr : data, dtype, *this,
          flaw == Flaw::Elsewhere ? Device::cuda(63) : buffer->device(), conjugate};
}

Array Argument::read() const {
  Array array{stand_in(dtype), rank() == 0 ? Shape{1} : shape_of(*this), {}};
  const bool flips = conjugate && holds_complex(dtype);
  array.values.reserve(count());
  for (const int64_t offset : offsets) {
    const Number value = decode(buffer->image(origin + offset), array.dtype);
    array.values.push_back(flips ? std::conj(value) : value);
  }
  return array;
}

void Argument::write(const Array& values) const {
  const bool flips = conjugate && holds_complex(dtype);
  const DType type = stand_in(dtype);
  for (int64_t i = 0; i < count(); ++i) {
    const Number value = values.values[i];
    encode(flips ? std::conj(value) : value, type, buffer->image(origin + offsets[i]));
  }
}

bool Argument::overlaps_itself() const { return Footprint(*this).places() < count(); }

bool Argument::overlaps(const Argument& other) const {
  if (buffer != other.buffer) return false;
  if (size_of(dtype) < size_of(other.dtype)) return other.overlaps(*this);
  const Footprint footprint(*this);
  return std::ranges::any_of(other.offsets, [&](int64_t offset) {
    const int64_t first = other.origin + offset;
    return footprint.holds(first) || footprint.holds(first + size_of(other.dtype) - 1);
  });
}

bool Argument::coincides(const Argument& other) const {
  return buffer == other.buffer && origin == other.origin && dtype == other.dtype &&
         shape() == other.shape() && offsets == other.offsets;
}

std::string Argument::describe() const {
  constexpr std::array kFlaws{"", ", null", ", misaligned", ", on another device"};
  std::ostringstream text;
  text << name << ": " << dtype << testing::PrintToString(shape_of(*this)) << " with strides "
       << testing::PrintToString(Shape(strides().begin(), strides().end())) << " at byte " << origin
       << " of " << buffer << " on " << name_of(buffer->device())
       << (conjugate ? ", conjugate" : "") << kFlaws.at(static_cast<size_t>(flaw));
  return text.str();
}

}  // namespace strew::test::fuzz
