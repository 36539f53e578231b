// Samples of the operators that take subscripts or a mask.
#include "check/reference/subscripts.h"

#include "check/samples.h"

namespace strew::check {
namespace {

using enum DType;

// x[i, :, j], with indices of either sign that broadcast.
Difference take_and_put(Rig& rig) {
  const Array x = rig.random.exact_values(Float32, {30, 6, 50}, Reduce::Sum);
  const reference::Subscripts subscripts{rig.random.wrapping_indices(Int64, {40, 1}, 30),
                                         std::nullopt,
                                         rig.random.wrapping_indices(Int32, {70}, 50)};
  const std::array<Guarded, 2> placed{rig.place(*subscripts[0]), rig.place(*subscripts[2])};
  const std::array<std::optional<ConstView>, 3> indices{placed[0], std::nullopt, placed[1]};
  const Array positions = *reference::positions(x.shape, subscripts);
  const Array taken = reference::take(x, positions);

  const Guarded table = rig.place(x);
  const Guarded out = rig.poisoned(x.dtype, positions.shape);
  take(out, table, indices, rig.stream);
  if (Difference wrong = compare(out.read(), taken)) return wrong;
  put(table, indices, out, {Reduce::Sum}, rig.stream);
  return reference::judge(table.read(), reference::put(x, positions, taken, {Reduce::Sum}),
                          Reduce::Sum);
}

Difference select_and_restore(Rig& rig) {
  const Array x = rig.random.values(Int16, {300, 170});
  const Array mask = rig.random.values(Bool, x.shape);
  const Array positions = reference::positions(mask);
  const Guarded table = rig.place(x, Style::Padded);
  const Guarded where = rig.place(mask);

  const Tensor selected = masked_select(table, where, rig.stream);
  if (Difference wrong = compare(values_of(selected, rig.stream), reference::take(x, positions)))
    return wrong;
  masked_fill(table, where, 7, rig.stream);
  const Array filled = reference::put(x, positions, Array::full(x.dtype, {}, 7));
  if (Difference wrong = compare(table.read(), filled)) return wrong;
  masked_scatter(table, where, selected, rig.stream);
  return compare(table.read(), x);
}

Difference find_nonzero(Rig& rig) {
  const Array x = rig.random.indices(Float32, {70, 9, 31}, 3);
  return compare(values_of(nonzero(rig.place(x), rig.stream), rig.stream), reference::nonzero(x));
}

}  // namespace

void add_subscripts(Samples& samples) {
  samples.insert(samples.end(),
                 {{"index float32[30, 6, 50] by two subscripts", Float32, take_and_put},
                  {"mask over padded int16[300, 170]", Int16, select_and_restore},
                  {"mask of the nonzero float32[70, 9, 31]", Float32, find_nonzero}});
}

}  // namespace strew::check
