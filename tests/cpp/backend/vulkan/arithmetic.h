#pragma once

#include "backend/gpu/calls.h"
#include "math/families.h"

namespace strew::test {

/// Each kernel of src/math that takes `dtype`, a float.
inline void use_all_arithmetic(gpu::Queue& queue, DType dtype) {
  using namespace math;
  const View x = imagined(dtype, {512, 512});
  const View turned = imagined(dtype, {512, 512}, {1, 512});
  const View positions = imagined(DType::Int64, {512, 512});
  const View list = imagined(dtype, {512});
  map(x, Op::Add, dtype, std::array<Term, 3>{x, turned, Scalar(2)}, queue);
  map(x, Op::Gelu, dtype, std::array<Term, 1>{x}, queue);
  draw(x, Distribution::Normal, 0, 1, {}, queue);

  const std::vector<Run> runs(512, {x.data(), 999});
  map_lists(runs, Op::Sqrt, dtype, std::array<ListTerm, 1>{runs}, queue);
  norm_lists(list, Fold::Norm2, runs, dtype, queue);
  optimise({Optimiser::AdamW, dtype, runs, runs, runs, runs, {}, runs, 1, 1, 0.9, 0.9, 1, false},
           queue);

  reduce(imagined(dtype, {512, 1}), Fold::Total, dtype, x, {}, queue);
  scan(x, &positions, Fold::GreatestAt, x, 1, queue);
  normalise_rows(x, {&list, list}, x, {&list, &list}, 1, queue);
  normalise_rows_backward({&x, &list, &list}, x, x, {&list, list}, &list, queue);
  const View images = imagined(dtype, {2, 16, 64, 64});
  const Saved saved{&list, list};
  normalise_channels(images, &saved, images, {&list, &list}, {1, false}, queue);
  for (const bool is_backward : {false, true}) {
    resample(images, images, nullptr, {Filter::Cubic, 2}, is_backward, queue);
  }

  sort(x, positions, x, 1, false, queue);
  sort(imagined(dtype, {1 << 20}), imagined(DType::Int64, {1 << 20}), imagined(dtype, {1 << 20}), 0,
       true, queue);
  search(positions, list, x, false, queue);

  multiply(x, x, turned, {}, queue);
  multiply(imagined(dtype, {1, 512}), imagined(dtype, {1, 512}), x, {}, queue);
  convolve(images, images, imagined(dtype, {16, 16, 3, 3}), &list, {.padding = {1, 1}}, queue);
  if (dtype == DType::Float64) return;
  const View totals = imagined(DType::Float32, {2, 16, 64});
  const Attention attention{images, images, images, &images, 1, true, 0.5, {}};
  attend(images, totals, attention, queue);
  const View query = imagined(dtype, {1, 1, 1, 64});
  const View keys = imagined(dtype, {1, 1, 4096, 64});
  attend(query, totals, {query, keys, keys, nullptr, 1, false, 0, {}}, queue);
  attend_backward({images, images, images}, images, images, totals, attention, queue);
}

}  // namespace strew::test
