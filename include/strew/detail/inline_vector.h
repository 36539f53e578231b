#pragma once

#include <algorithm>
#include <array>
#include <cassert>

namespace strew::detail {

/// A vector with a fixed capacity and no heap storage. Construction and copies cost only the
/// elements in use, so room for rank 64 is free for a matrix.
template <typename T, int kCapacity>
class InlineVector {
 public:
  InlineVector() {}  // Not `= default`, which would zero the unused elements.
  InlineVector(const InlineVector& other) { *this = other; }
  InlineVector& operator=(const InlineVector& other) {  // NOLINT(*-self-assignment): harmless.
    size_ = other.size_;
    for (int i = 0; i < size_; ++i) items_[i] = other.items_[i];
    return *this;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }

  T& operator[](int i) { return items_[i]; }
  const T& operator[](int i) const { return items_[i]; }
  T* begin() { return items_.data(); }
  T* end() { return begin() + size_; }
  const T* begin() const { return items_.data(); }
  const T* end() const { return begin() + size_; }

  void push_back(const T& item) {
    assert(size_ < kCapacity);
    items_[size_++] = item;
  }
  void insert(int position, const T& item) {
    push_back(item);
    std::rotate(begin() + position, end() - 1, end());
  }
  void erase(int position) {
    std::rotate(begin() + position, begin() + position + 1, end());
    --size_;
  }
  void truncate(int size) { size_ = size; }

 private:
  int size_ = 0;
  std::array<T, kCapacity> items_;
};

}  // namespace strew::detail
