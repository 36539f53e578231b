// What differs between NumPy, PyTorch, CuPy and JAX. Each has a file in libraries/.
#pragma once

#include <nanobind/ndarray.h>

#include "argument.h"
#include "strew/stream.h"
#include "strew/view.h"

namespace strew::arrays {

enum class Access : uint8_t { Read, Write };

using Extents = detail::InlineVector<int64_t, kMaxRank>;

inline Ints ints(const Extents& extents) { return {extents.begin(), extents.end()}; }
nb::tuple tuple_of(Ints shape);

/// Where an array's elements lie.
struct Memory {
  void* data = nullptr;
  Extents shape;
  Extents byte_strides;
  Device device;
  bool conjugate = false;
  bool writable = true;
  /// DLPack's loan, which keeps `data` valid.
  nb::ndarray<nb::ro> loan;
};

class Maker;

/// The methods let Python's errors through: see `Argument::attempt`.
class Library {
 public:
  /// The library of an array, or null. Imports nothing.
  static const Library* of(nb::handle value);

  /// Rejects an array whose memory does not hold all its meaning, or returns one whose memory does.
  virtual nb::object admit(const Argument& array, Access access) const = 0;
  virtual nb::object dtype_of(nb::handle array) const { return array.attr("dtype"); }
  virtual Memory memory_of(const Argument& array) const = 0;
  /// A new array with the same values. `dtype` is the array's own, or Python's `int`.
  virtual nb::object convert(nb::handle array, nb::handle dtype) const;
  /// Makes `stream` wait for the work that this library has queued on `array`.
  virtual void order_before(nb::handle array, const Stream& stream) const;

  /// This library, if it is one.
  virtual const Maker* maker() const { return nullptr; }

 protected:
  Library(const char* module, const char* type) : module_name_(module), type_name_(type) {}
  ~Library() = default;

  nb::handle module() const;
  /// Null until one of the library's arrays has been seen.
  nb::handle type() const { return type_; }

 private:
  bool owns(nb::handle value) const;

  const char* module_name_;
  const char* type_name_;
  mutable nb::handle module_;
  mutable nb::handle type_;
};

/// A library whose arrays can be written: it makes the results, and its stream runs the call.
class Maker : public Library {
 public:
  /// The one for results on a device, when the arguments are all JAX's.
  static const Maker& usual_on(Device device);

  virtual nb::object empty(Ints shape, Element element, Device device) const = 0;
  virtual nb::object from_list(nb::handle list, Device device) const = 0;
  virtual Stream current_stream(Device device) const = 0;

  const Maker* maker() const final { return this; }

 protected:
  using Library::Library;
  ~Maker() = default;
};

}  // namespace strew::arrays
