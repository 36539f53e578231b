// Samples of the operators that join boxes.
#include "check/reference/joins.h"

#include "check/reference/subscripts.h"
#include "check/samples.h"
#include "strew/detail/join.h"

namespace strew::check {
namespace {

using enum DType;

Difference join_columns(Rig& rig) {
  const std::vector arrays{rig.random.values(Float32, {400, 67}),
                           rig.random.values(Float16, {400, 3})};
  const std::array placed{rig.place(arrays[0]), rig.place(arrays[1])};
  const Guarded out = rig.poisoned(Float32, {400, 70});
  concatenate(out, std::array<ConstView, 2>{placed[0], placed[1]}, 1, rig.stream);
  return compare(out.read(), reference::concatenate(Float32, arrays, 1));
}

Difference join_lists(Rig& rig) {
  const std::vector arrays{rig.random.values(Int8, {5003}), rig.random.values(Int8, {20'001})};
  const std::array placed{rig.place(arrays[0]), rig.place(arrays[1])};
  const Guarded out = rig.poisoned(Int8, {25'004});
  concatenate(out, std::array<ConstView, 2>{placed[0], placed[1]}, 0, rig.stream);
  return compare(out.read(), reference::concatenate(Int8, arrays, 0));
}

Difference reflect(Rig& rig) {
  const Array x = rig.random.values(Int16, {3, 90, 70});
  const Shape before{0, 2, 40};
  const Guarded out = rig.poisoned(x.dtype, {3, 95, 113});
  pad(out, rig.place(x), before, {PadMode::Reflect}, rig.stream);
  const auto positions =
      reference::padded_positions(shape_of(out), x.shape, before, PadMode::Reflect);
  return compare(out.read(), reference::pad(x, positions.value(), 0));
}

Difference sum_reflections(Rig& rig) {
  const Shape before{0, 2, 40};
  const Array grad = rig.random.exact_values(Float16, {3, 95, 113}, Reduce::Sum);
  const Array zeros = Array::full(grad.dtype, {3, 90, 70}, 0);
  const Guarded out = rig.poisoned(grad.dtype, zeros.shape);
  detail::pad_backward(out, rig.place(grad), before, PadMode::Reflect, rig.stream);
  const auto positions =
      reference::padded_positions(grad.shape, zeros.shape, before, PadMode::Reflect);
  return reference::judge(out.read(), reference::put(zeros, positions.value(), grad, {Reduce::Sum}),
                          Reduce::Sum);
}

}  // namespace

void add_joins(Samples& samples) {
  samples.insert(samples.end(),
                 {{"join float32[400, 67] and float16[400, 3]", Float32, join_columns},
                  {"join int8[5003] and int8[20001]", Int8, join_lists},
                  {"join int16[3, 90, 70] and its reflections", Int16, reflect},
                  {"join backwards, summing the reflections of float16[3, 90, 70]", Float16,
                   sum_reflections}});
}

}  // namespace strew::check
