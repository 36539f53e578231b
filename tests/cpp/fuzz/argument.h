// The tensors of a random call, as bytes that the fuzzer addresses without the library's help.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "strew/strew.h"
#include "support/reference.h"

namespace strew::test::fuzz {

inline bool is_opaque(DType dtype) { return dtype >= DType::Bits8; }
inline bool is_float(DType dtype) { return std::ranges::count(kFloats, dtype) != 0; }
/// The dtype of an `Array` that holds such elements: itself, or another of its size if it is
/// opaque.
DType stand_in(DType dtype);

/// One allocation, which arguments may share. Whatever is no argument's value holds poison.
class Buffer {
 public:
  explicit Buffer(Device device) : device_(device) {}

  Device device() const { return device_; }
  /// Grows to hold the bytes at [begin, end). Offsets count from an address aligned to 64 bytes.
  void cover(int64_t begin, int64_t end);
  int64_t begin() const { return begin_; }
  /// The host's image of the memory.
  std::byte* image(int64_t offset) { return &image_[offset - begin_]; }
  std::vector<std::byte> snapshot() const { return image_; }

  /// Makes the memory from the image. Only then has it an `address`.
  void upload(const Stream& stream);
  std::byte* address(int64_t offset) const;
  void download(const Stream& stream);

 private:
  Device device_;
  int64_t begin_ = 0;
  std::vector<std::byte> image_;
  std::optional<Tensor> memory_;
};

/// What is wrong with a view's address.
enum class Flaw : uint8_t { None, Null, Misaligned, Elsewhere };

/// What an output may share memory with.
enum class Sharing : uint8_t { Nothing, SameElements, Inputs, Anything };

struct Argument : Layout {
  const char* name;
  DType dtype;
  /// Empty for an input.
  std::optional<Sharing> sharing;
  /// Of each element in row-major order, in bytes from the first.
  Shape offsets;
  Buffer* buffer = nullptr;
  /// Of the first element in the buffer.
  int64_t origin = 0;
  bool conjugate = false;
  Flaw flaw = Flaw::None;

  Argument(const char* called, DType type, const Layout& layout, std::optional<Sharing> shares);

  View view() const;
  operator View() const { return view(); }

  /// The values in the buffer's image. Rank 0 becomes shape [1].
  Array read() const;
  void write(const Array& values) const;

  bool overlaps_itself() const;
  bool overlaps(const Argument& other) const;
  bool coincides(const Argument& other) const;

  std::string describe() const;
};

}  // namespace strew::test::fuzz
