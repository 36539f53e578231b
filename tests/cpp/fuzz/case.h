// One random call. An operator's fuzzer asks for its arguments, which a hostile case spoils, states
// the rules that the docs give for them, runs the call, and compares what a valid call wrote.
#pragma once

#include <deque>
#include <sstream>
#include <typeindex>

#include "fuzz/draw.h"

namespace strew::test::fuzz {

/// The library broke a promise.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws `Failure` unless it holds.
void check(const testing::AssertionResult& result);

/// How a call ended, as it should have.
enum class Outcome : uint8_t {
  Right,
  /// Right, with an output that shares its allocation with another argument.
  Aliased,
  /// Right, but with nothing to write.
  Empty,
  Index,
  Shape,
  DType,
  Value,
  Overlap,
  Device,
  Memory,
  Unsupported,
};

inline constexpr std::array kOutcomeNames{"right",  "aliased", "empty",      "index",
                                          "shape",  "dtype",   "value",      "overlap",
                                          "device", "memory",  "unsupported"};

struct Target {
  Stream stream;
  bool has_float64;
};

class Case : public Draw {
 public:
  /// The messages of its errors must start with `op`.
  Case(std::string_view op, uint64_t seed, uint64_t theme_seed, const Target& target);

  const Target& target() const { return target_; }
  bool on_cpu() const { return target_.stream.device() == Device::cpu(); }

  /// Whether to get the next choice wrong. A case does so once at most.
  bool misbehaves();
  /// `dim` as a caller may write it, or one out of range.
  int spell(int dim, const Shape& shape);
  /// Any enumerator up to `last`, or a number that is none.
  template <typename Enum>
  Enum any_up_to(Enum last) {
    const auto value = static_cast<Enum>(theme.between(0, static_cast<int>(last)));
    return one_in(4) && misbehaves() ? static_cast<Enum>(static_cast<int>(last) + size(7)) : value;
  }
  /// Adds a line to the description, and returns `value`.
  template <typename T>
  T note(const char* name, T value) {
    if constexpr (std::is_enum_v<T>) {
      notes_.emplace_back(name, static_cast<int>(value));
    } else {
      notes_.emplace_back(name, number_of(value));
    }
    return value;
  }

  /// Ask for outputs first. An argument may come with another dtype or shape, or a bad address.
  const Argument& output(const char* name, DType dtype, const Shape& shape,
                         const Values& values = {}, Sharing sharing = Sharing::Nothing);
  const Argument& input(const char* name, DType dtype, const Shape& shape, const Values& values);
  /// An input that may hold bad indices. With `list`, it is as often as not the same in every lane.
  const Argument& index(const char* name, DType dtype, const Shape& shape, int64_t bound,
                        std::optional<int64_t> padding = {}, std::optional<int> list = {});
  /// The next argument is on the host.
  void next_on_host() { next_on_host_ = true; }

  /// Unless the rule holds, the call must throw: an `E`, or the error of another broken rule.
  template <typename E>
  bool require(bool rule) {
    if (!rule) broken_.emplace_back(typeid(E));
    return rule;
  }
  /// The call may throw an `E` before it writes.
  template <typename E>
  void permit() {
    permitted_.emplace_back(typeid(E));
  }
  bool is_valid() const { return broken_.empty(); }
  /// Requires `dim` to be one of `x`, and returns it counted from 0, or else 0.
  int wrap(int dim, const Layout& x);
  /// A valid call must report an element of `index` outside [0, bound), if there is one.
  void follow(const Array& index, int64_t bound, std::optional<int64_t> padding = {});
  /// It must report one of the indices that are given here.
  void report(int64_t index, int64_t position, int64_t bound);

  /// Makes the call, and checks its error and every byte but those of a valid call's outputs.
  /// Returns whether the outputs, which `read` now gives, are specified.
  bool run(const std::function<void(const Stream&)>& call);
  /// Requires those very values, but for the signs of zeros if anything is conjugated.
  void expect(const Argument& out, const Array& values) const;

  Outcome outcome() const { return outcome_; }
  std::string describe() const;

 private:
  Argument& add(const char* name, DType dtype, Shape shape, std::optional<Sharing> sharing,
                std::optional<int> list = {});
  void spoil(Shape& shape);
  void place(Argument& x, const Argument* host);
  void require_no_overlap();
  void attempt(const std::function<void(const Stream&)>& call);
  void judge(const Error& error);
  void check_memory();

  std::string_view op_;
  const Target& target_;
  bool is_hostile_;
  bool aliases_;
  bool is_aliased_ = false;
  bool next_on_host_ = false;
  std::deque<Buffer> buffers_;
  std::deque<Argument> arguments_;
  std::vector<std::pair<const char*, Number>> notes_;
  std::vector<std::type_index> broken_;
  std::vector<std::type_index> permitted_;
  std::vector<std::array<int64_t, 3>> bad_indices_;
  Outcome outcome_ = Outcome::Right;
};

/// The extent that an operator sees: rank 0 acts as shape [1].
inline Shape at_least_1d(const Layout& x) { return x.rank() == 0 ? Shape{1} : shape_of(x); }

/// `shape` with another extent in `dim`, unless its rank is 0.
inline Shape with_extent(Shape shape, int dim, int64_t extent) {
  if (!shape.empty()) shape[dim] = extent;
  return shape;
}

}  // namespace strew::test::fuzz
