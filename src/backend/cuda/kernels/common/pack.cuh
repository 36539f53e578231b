// Neighbouring elements that move as one word, and rows cut into such words.
#pragma once

#include "backend/cuda/kernels/common/hardware.cuh"
#include "backend/gpu/kernels/copy.h"

namespace strew::kernels {

/// `kCount` elements, of 16 bytes at most. Narrow ones stay packed in 32-bit registers.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount) Pack {
  static constexpr int kSize = sizeof(T);
  static constexpr int kPerUnit = kSize >= 4 ? 1 : (kSize * kCount >= 4 ? 4 / kSize : kCount);
  using Unit = Word<kSize * kPerUnit>;

  Unit units[kCount / kPerUnit];

  T operator[](int i) const {
    if constexpr (kPerUnit == 1) {
      return bit_cast<T>(units[i]);
    } else {
      const int shift = 8 * kSize * (i % kPerUnit);
      return bit_cast<T>(static_cast<Word<kSize>>(units[i / kPerUnit] >> shift));
    }
  }

  /// The pack whose element i is `element(i)`, converted to T.
  template <typename Element>
  static Pack of(Element&& element) {
    const auto bits = [&](int i) { return bit_cast<Word<kSize>>(convert<T>(element(i))); };
    Pack pack;
#pragma unroll
    for (int i = 0; i < kCount; i += kPerUnit) {
      Unit& unit = pack.units[i / kPerUnit];
      if constexpr (kPerUnit == 1) {
        unit = bits(i);
      } else if constexpr (kShortFloat<T> && !kSame<T, decltype(element(0))>) {
        unit = round_pair<T>(convert<float>(element(i)), convert<float>(element(i + 1)));
      } else {
        unit = 0;
#pragma unroll
        for (int j = 0; j < kPerUnit; ++j) unit |= u32{bits(i + j)} << (8 * kSize * j);
      }
    }
    return pack;
  }
};

/// The T in the leading bytes of `bits`.
template <typename T>
T leading(const Bits& bits) {
  return bit_cast<Pack<T, 16 / sizeof(T)>>(bits)[0];
}

/// `x` as `Pack<To>::of` takes it: converted first if it is to be conjugated, as on the CPU.
template <typename To, typename From>
auto conjugate_if(bool wanted, From x) {
  if constexpr (kComplex<To> && kComplex<From>) {
    return wanted ? conjugate(convert<To>(x)) : convert<To>(x);
  } else {
    return x;
  }
}

/// How many elements `address` lies past the last boundary between packs.
template <int kCount, typename T>
int misalignment(const T* address) {
  return static_cast<int>(reinterpret_cast<u64>(address) / sizeof(T) % kCount);
}

/// Stores the first or the last `count` elements of a pack, in as few words as it can.
template <typename T, int kCount>
void store_end(T* address, const Pack<T, kCount>& pack, int count, bool first) {
  constexpr int kHalf = kCount / 2;
  using Part = Word<sizeof(T) * kHalf>;
  const auto halves = bit_cast<Pack<Part, 2>>(pack);
  const bool stores = (count & kHalf) != 0;
  if (stores)
    store_whole(reinterpret_cast<Part*>(address + (first ? 0 : kHalf)),
                first ? halves[0] : halves[1]);
  if constexpr (kHalf > 1) {
    const bool upper = stores == first;
    store_end(address + (upper ? kHalf : 0),
              bit_cast<Pack<T, kHalf>>(upper ? halves[1] : halves[0]), count, first);
  }
}

/// A slot is `kCount` columns of a row. Slots start where the leading operand is aligned, so those
/// at a row's ends may reach outside it, and other operands may be misaligned or strided. Such
/// slots move in pieces, and touch nothing outside the row.
template <int kCount>
class Slot {
 public:
  /// A whole slot.
  Slot() = default;

  /// Columns [first, first + kCount) of a row of `length`, where first > -kCount.
  template <typename Offset>
  Slot(Offset first, Offset length) {
    const Offset left = length - first;
    if (left < kCount) inside_ = left > 0 ? (1U << static_cast<int>(left)) - 1 : 0;
    if (kCount > 1 && first < 0) inside_ &= kWhole << static_cast<int>(-first);
  }

  bool is_whole() const { return inside_ == kWhole; }
  bool holds(int i) const { return ((inside_ >> i) & 1U) != 0; }

  /// `address` is that of the slot's first column. Columns outside the row read as `padding`.
  template <typename T, typename Offset>
  Pack<T, kCount> load(const T* address, Offset stride, T padding = {}) const {
    if (moves_whole(address, stride)) {
      using Whole = Word<sizeof(T) * kCount>;
      return bit_cast<Pack<T, kCount>>(*reinterpret_cast<const Whole*>(address));
    }
    return Pack<T, kCount>::of([&](int i) { return holds(i) ? address[i * stride] : padding; });
  }

  /// Replaces the columns outside the row.
  template <typename T>
  void pad(Pack<T, kCount>& pack, T padding) const {
    pack = Pack<T, kCount>::of([&](int i) { return holds(i) ? pack[i] : padding; });
  }

  /// The leading operand, which is dense and aligned unless a slot is one element. The row is no
  /// shorter than a slot.
  template <typename T>
  void store(T* address, const Pack<T, kCount>& pack) const {
    if (is_whole()) {
      store_whole(reinterpret_cast<Pack<T, kCount>*>(address), pack);
    } else if constexpr (kCount > 1) {
      store_end(address, pack, __popc(inside_), holds(0));
    }
  }

 private:
  static constexpr u32 kWhole = (1U << kCount) - 1;

  template <typename T, typename Offset>
  bool moves_whole(const T* address, Offset stride) const {
    return kCount > 1 && is_whole() && stride == 1 && misalignment<kCount>(address) == 0;
  }

  u32 inside_ = kWhole;
};

/// The slot of a destination's row that holds `column`, which is at `address`.
///
/// A sector that is only partly written must be read too. Asking for it now is much cheaper than
/// leaving that until the L2 cache evicts it.
template <int kCount, typename T, typename Offset>
Slot<kCount> start_slot(const Row& row, const T* address, Offset column) {
  const int head = misalignment<kCount>(address);
  const Offset first = column - head;
  const auto length = static_cast<Offset>(row.extent);
  const bool is_last = first < length && length <= first + kCount;
  if ((row.shares_first && column == 0) || (row.shares_last && is_last)) prefetch(address - head);
  return kCount > 1 ? Slot<kCount>(first, length) : Slot<kCount>();
}

}  // namespace strew::kernels
