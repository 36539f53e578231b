// Samples of copy and fill.
#include "check/samples.h"

namespace strew::check {
namespace {

using enum DType;
using enum Style;

Sample copy_sample(DType to, DType from, const Shape& shape, Style style) {
  return {"copy " + name_of(from, shape, style) + " to " + std::string(name_of(to)),
          from == Float64 ? from : to, [=](Rig& rig) {
            const Array values = rig.random.values(from, shape);
            const Guarded out = rig.poisoned(to, shape);
            copy(out, rig.place(values, style), rig.stream);
            return compare(out.read(), values.to(to));
          }};
}

// Every float16 or bfloat16, which includes subnormals, infinities and NaN, and the ties between.
Sample cast_sample(DType narrow) {
  return {"copy every " + std::string(name_of(narrow)) + " to float32 and back", Float32,
          [=](Rig& rig) {
            const Array all = Array::of(narrow, {1 << 16}, [&](int64_t i) {
              const auto bits = static_cast<uint16_t>(i);
              return decode(reinterpret_cast<const std::byte*>(&bits), narrow);
            });
            const Guarded wide = rig.poisoned(Float32, all.shape);
            copy(wide, rig.place(all), rig.stream);
            if (Difference wrong = compare(wide.read(), all)) return wrong;

            const Array ties = Array::of(Float32, all.shape, [&](int64_t i) {
              return (all.values[i].real() + all.values[(i + 1) % all.count()].real()) / 2;
            });
            const Guarded rounded = rig.poisoned(narrow, all.shape);
            copy(rounded, rig.place(ties), rig.stream);
            return compare(rounded.read(), ties.to(narrow));
          }};
}

Difference conjugate(Rig& rig) {
  const Array values = rig.random.values(Complex64, {5, 6, 7, 8});
  const Guarded out = rig.poisoned(Complex64, values.shape, Scrambled);
  copy(out, rig.place(values, Scrambled).conj(), rig.stream);
  return compare(out.read(), values.conj());
}

Difference shift(Rig& rig) {
  Array values = rig.random.values(Float32, {10'000});
  const Guarded x = rig.place(values);
  copy(x.slice(0, 1, {}), x.slice(0, 0, -1), rig.stream);
  std::shift_right(values.values.begin(), values.values.end(), 1);
  return compare(x.read(), values);
}

Sample fill_sample(DType dtype, const Shape& shape, Style style) {
  return {"fill " + name_of(dtype, shape, style), dtype, [=](Rig& rig) {
            const Guarded x = rig.poisoned(dtype, shape, style);
            const int64_t number = rig.random.between(1, 100);
            fill(x, number, rig.stream);
            if (Difference wrong = compare(x.read(), Array::full(dtype, shape, Real(number))))
              return wrong;
            zero(x, rig.stream);
            if (Difference wrong = compare(x.read(), Array::full(dtype, shape, 0))) return wrong;
            const Array value = rig.random.values(dtype, {});
            fill(x, rig.place(value), rig.stream);
            return compare(x.read(), Array::full(dtype, shape, value.values[0]));
          }};
}

}  // namespace

void add_copies(Samples& samples) {
  samples.insert(samples.end(), {copy_sample(Float32, Float32, {100, 1000}, Padded),
                                 copy_sample(UInt8, UInt8, {100, 999}, Padded),
                                 copy_sample(Int32, Float32, {50'001}, Offset),
                                 copy_sample(Float32, Int32, {50'000}, Dense),
                                 copy_sample(Float32, Float64, {50'000}, Dense),
                                 copy_sample(Float32, Float32, {320, 256}, Transposed),
                                 copy_sample(Int16, Int16, {256, 320}, Transposed),
                                 copy_sample(Float32, Float64, {300, 250}, Transposed),
                                 copy_sample(Float16, UInt8, {90'001, 3}, Transposed),
                                 cast_sample(Float16),
                                 cast_sample(BFloat16),
                                 {"copy a scrambled conjugate", Complex64, conjugate},
                                 {"copy a list onto itself, shifted", Float32, shift},
                                 fill_sample(Float32, {100, 1000}, Padded),
                                 fill_sample(Int16, {50'001}, Offset)});
}

}  // namespace strew::check
