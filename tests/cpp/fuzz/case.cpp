#include "fuzz/case.h"

#include <climits>
#include <cstring>
#include <map>
#include <utility>

#include "support/lenders.h"

namespace strew::test::fuzz {
namespace {

// Scratch that holds garbage, as a pool's does.
class DirtyLender : public Lender {
 public:
  using Lender::Lender;

  void* allocate(size_t bytes, const Stream& stream) override {
    void* memory = Lender::allocate(bytes, stream);
    const Layout layout({static_cast<int64_t>(bytes)});
    if (memory != nullptr) fill(View(memory, DType::UInt8, layout, stream.device()), 0x5a, stream);
    return memory;
  }
};

int alignment_of(DType dtype, Device device) {
  return size_of(dtype) / (holds_complex(dtype) && device == Device::cpu() ? 2 : 1);
}

Outcome outcome_of(const Error& error) {
  static const std::map<std::type_index, Outcome> outcomes{
      {typeid(IndexError), Outcome::Index},     {typeid(ShapeError), Outcome::Shape},
      {typeid(DTypeError), Outcome::DType},     {typeid(ValueError), Outcome::Value},
      {typeid(OverlapError), Outcome::Overlap}, {typeid(DeviceError), Outcome::Device},
      {typeid(MemoryError), Outcome::Memory},   {typeid(UnsupportedError), Outcome::Unsupported}};
  return outcomes.at(typeid(error));
}

}  // namespace

void check(const testing::AssertionResult& result) {
  if (!result) throw Failure(result.message());
}

Case::Case(std::string_view op, uint64_t seed, uint64_t theme_seed, const Target& target)
    : Draw(seed, theme_seed),
      op_(op),
      target_(target),
      is_hostile_(one_in(4)),
      aliases_(!is_hostile_ && one_in(5)) {
  if (aliases_ && coin()) leave_gaps();
}

bool Case::misbehaves() {
  if (!is_hostile_ || !one_in(4)) return false;
  is_hostile_ = false;
  return true;
}

int Case::spell(int dim, const Shape& shape) {
  const int rank = std::max(static_cast<int>(shape.size()), 1);
  if (one_in(3) && misbehaves())
    return note("dim", pick(std::array{rank, -rank - 1, INT_MIN, INT_MAX}));
  return note("dim", coin() ? dim : dim - rank);
}

void Case::spoil(Shape& shape) {
  const int64_t d = between(0, std::max<int64_t>(std::ssize(shape) - 1, 0));
  if (shape.empty() || (shape.size() < kMaxRank && one_in(4))) {
    shape.insert(shape.begin() + d, between(0, 2));
  } else if (one_in(3)) {
    shape.erase(shape.begin() + d);
  } else {
    shape[d] = pick(std::array<int64_t, 4>{shape[d] + 1, std::abs(shape[d] - 1), 1, 0});
  }
}

Argument& Case::add(const char* name, DType dtype, Shape shape, std::optional<Sharing> sharing,
                    std::optional<int> list) {
  const Device device =
      std::exchange(next_on_host_, false) ? Device::cpu() : target_.stream.device();
  Flaw flaw = Flaw::None;
  if (misbehaves()) {
    switch (between(0, 4)) {
      case 0: flaw = static_cast<Flaw>(between(1, 3)); break;
      case 1:
      case 2: dtype = static_cast<DType>(between(0, static_cast<int>(DType::Bits128))); break;
      default: spoil(shape);
    }
  }

  const Argument* host = nullptr;
  if (aliases_ && !is_aliased_ && !arguments_.empty() && !one_in(3)) {
    const Argument& other = arguments_[between(0, std::ssize(arguments_) - 1)];
    if (other.sharing && other.buffer->device() == device) host = &other;
  }
  Layout strided = layout(shape, !sharing || sharing == Sharing::Anything);
  if (host != nullptr && shape_of(*host) == shape && !one_in(4)) {
    strided = *host;
  } else if (list && *list < std::ssize(shape) && coin()) {
    strided = Layout(shape, with_extent(Shape(shape.size()), *list, pick(std::array{1, 1, 2, -1})));
  }

  Argument& x = arguments_.emplace_back(name, dtype, strided, sharing);
  x.buffer = host != nullptr ? host->buffer : &buffers_.emplace_back(device);
  x.conjugate = one_in(holds_complex(dtype) ? 3 : 20);
  place(x, host);
  if (flaw == Flaw::Misaligned && alignment_of(dtype, device) == 1) flaw = Flaw::None;
  x.flaw = x.empty() && flaw == Flaw::None && coin() ? Flaw::Null : flaw;
  require<DeviceError>(flaw != Flaw::Elsewhere);
  require<ValueError>(x.empty() || (flaw != Flaw::Null && flaw != Flaw::Misaligned));
  return x;
}

// Margins show stray writes. Without them, a sanitizer sees stray reads too.
void Case::place(Argument& x, const Argument* host) {
  const int64_t size = size_of(x.dtype);
  const int64_t alignment = alignment_of(x.dtype, x.buffer->device());
  const int64_t margin = one_in(3) ? 0 : 128;
  x.origin = margin - x.lowest_offset() * size + (coin() ? 0 : alignment * between(0, 16));
  if (host != nullptr) {
    const int64_t other = size_of(host->dtype);
    const int64_t end = (host->highest_offset() + 1) * other - x.lowest_offset() * size;
    const int64_t start = host->lowest_offset() * other - (x.highest_offset() + 1) * size;
    const int64_t nudge = between(-1, 1) * alignment;
    x.origin = host->origin + pick(std::array<int64_t, 7>{0, 0, other, -size, start + nudge,
                                                          end + nudge, between(start, end)});
    x.origin &= -alignment;
    is_aliased_ = true;
  }
  x.buffer->cover(x.origin + x.lowest_offset() * size - margin,
                  x.origin + (x.highest_offset() + 1) * size + margin);
}

const Argument& Case::output(const char* name, DType dtype, const Shape& shape,
                             const Values& values, Sharing sharing) {
  const Argument& x = add(name, dtype, shape, sharing);
  if (values) x.write(values(stand_in(x.dtype), shape_of(x)));
  return x;
}

const Argument& Case::input(const char* name, DType dtype, const Shape& shape,
                            const Values& values) {
  const Argument& x = add(name, dtype, shape, std::nullopt);
  x.write(values(stand_in(x.dtype), shape_of(x)));
  return x;
}

const Argument& Case::index(const char* name, DType dtype, const Shape& shape, int64_t bound,
                            std::optional<int64_t> padding, std::optional<int> list) {
  const Argument& x = add(name, dtype, shape, std::nullopt, list);
  Array values = indices(bound, padding)(stand_in(x.dtype), shape_of(x));
  // Some would lie within the bound if they were cut to 32 bits.
  const std::array<int64_t, 9> bad{
      bound, bound, -1, -2, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, int64_t{1} << 32};
  for (int64_t left = !x.empty() && misbehaves() ? size(2) : 0; left > 0; --left) {
    values.values[one_in(3) ? x.count() - 1 : between(0, x.count() - 1)] = Real(pick(bad));
  }
  x.write(values);
  return x;
}

int Case::wrap(int dim, const Layout& x) {
  const int rank = std::max(x.rank(), 1);
  return require<ShapeError>(dim >= -rank && dim < rank) ? (dim + rank) % rank : 0;
}

void Case::follow(const Array& index, int64_t bound, std::optional<int64_t> padding) {
  for (int64_t i = 0; i < index.count(); ++i) {
    const int64_t value = std::llrint(index.values[i].real());
    if ((value < 0 || value >= bound) && value != padding) report(value, i, bound);
  }
}

void Case::report(int64_t index, int64_t position, int64_t bound) {
  bad_indices_.push_back({index, position, bound});
}

void Case::require_no_overlap() {
  for (const Argument& out : arguments_) {
    if (!out.sharing || out.sharing == Sharing::Anything) continue;
    require<OverlapError>(!out.overlaps_itself());
    for (const Argument& other : arguments_) {
      if (&other == &out || out.sharing == Sharing::Inputs) continue;
      if (out.sharing == Sharing::SameElements && out.coincides(other)) continue;
      require<OverlapError>(!out.overlaps(other));
    }
  }
}

bool Case::run(const std::function<void(const Stream&)>& call) {
  require_no_overlap();
  for (const Argument& x : arguments_) {
    const bool is_double = x.dtype == DType::Float64 || x.dtype == DType::Complex128;
    if (is_double && !target_.has_float64) permit<UnsupportedError>();
  }
  for (Buffer& buffer : buffers_) buffer.upload(target_.stream);
  attempt(call);
  check_memory();

  if (outcome_ == Outcome::Index) return !on_cpu();
  if (outcome_ != Outcome::Right) return false;
  if (!is_valid()) {
    throw Failure(std::string("it should have thrown ") + broken_[0].name());
  }
  if (!bad_indices_.empty()) {
    throw Failure("it missed the bad index at " + std::to_string(bad_indices_[0][1]));
  }
  if (is_aliased_) outcome_ = Outcome::Aliased;
  if (arguments_[0].empty()) outcome_ = Outcome::Empty;
  return true;
}

void Case::attempt(const std::function<void(const Stream&)>& call) {
  const bool starves = one_in(25);
  DirtyLender lender(starves ? note("scratch", size(14)) : SIZE_MAX);
  Backwards threads(note("threads", static_cast<int>(size(4))));
  Stream stream = target_.stream;
  if (starves) permit<MemoryError>();
  if (starves || coin()) stream = stream.with(lender);
  if (!one_in(20)) stream = stream.with(threads);
  try {
    call(stream);
    stream.synchronize();
  } catch (const Error& error) {
    judge(error);
  }
  if (lender.outstanding != 0) throw Failure("it kept scratch");
}

void Case::judge(const Error& error) {
  const std::string message = error.what();
  outcome_ = outcome_of(error);
  if (const auto* bad = dynamic_cast<const IndexError*>(&error)) {
    const std::array offender{bad->index(), bad->position(), bad->bound()};
    if (!is_valid() || std::ranges::count(bad_indices_, offender) == 0) {
      throw Failure("it reported the wrong index: " + message);
    }
  } else if (std::ranges::count(permitted_, typeid(error)) != 0) {
    return;
  } else if (std::ranges::count(broken_, typeid(error)) == 0) {
    throw Failure("it threw for no reason, or the wrong type: " + message);
  }
  if (!message.starts_with(op_)) throw Failure("the error names another operator: " + message);
}

void Case::check_memory() {
  const bool may_write = outcome_ == Outcome::Right || outcome_ == Outcome::Index;
  for (Buffer& buffer : buffers_) {
    std::vector<std::byte> expected = buffer.snapshot();
    buffer.download(target_.stream);
    for (const Argument& out : arguments_) {
      if (!may_write || !out.sharing || out.buffer != &buffer) continue;
      for (const int64_t offset : out.offsets) {
        const int64_t at = out.origin + offset;
        std::memcpy(&expected[at - buffer.begin()], buffer.image(at), size_of(out.dtype));
      }
    }
    const std::byte* actual = buffer.image(buffer.begin());
    if (std::memcmp(actual, expected.data(), expected.size()) == 0) continue;
    const auto changed = std::mismatch(expected.begin(), expected.end(), actual).second - actual;
    std::ostringstream text;
    text << (may_write ? "it wrote outside its outputs" : "it threw, but had written")
         << ", at byte " << buffer.begin() + changed << " of " << &buffer;
    throw Failure(text.str());
  }
}

void Case::expect(const Argument& out, const Array& values) const {
  const bool conjugates = std::ranges::any_of(arguments_, &Argument::conjugate);
  check(close(out.read(), values, [&](int64_t /*i*/) { return conjugates ? 0 : -1; }));
}

std::string Case::describe() const {
  std::ostringstream text;
  for (const Argument& x : arguments_) text << "  " << x.describe() << '\n';
  for (const auto& [name, value] : notes_) {
    text << "  " << name << ": " << value.real();
    if (value.imag() != 0) text << " + " << value.imag() << 'j';
    text << '\n';
  }
  return text.str();
}

}  // namespace strew::test::fuzz
