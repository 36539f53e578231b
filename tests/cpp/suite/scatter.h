#pragma once

#include "support/backend.h"
#include "support/reference.h"

namespace strew::test {

class Scatter : public OnEachBackend {
 protected:
  // `stored` is the index's shape before it is expanded to `shape`.
  void check(DType dtype, const Shape& table, int dim, const Shape& shape, const Shape& stored,
             ScatterOptions options, bool scrambled, Pattern pattern = Pattern::Uniform) {
    const auto style = [&] { return scrambled ? any_style() : Style::Dense; };
    const Array before = random.exact_values(dtype, table, options.reduce);
    const Array index = random.indices(scrambled && random.coin() ? DType::Int32 : DType::Int64,
                                       stored, table[dim], pattern);
    const Array full_index = index.expand(shape);
    // Which duplicate a GPU sets is open, so duplicates agree.
    const Array src = options.reduce == Reduce::Set && !on_cpu() && !options.deterministic
                          ? reference::gather(random.values(dtype, table), dim, full_index)
                          : random.exact_values(dtype, shape, options.reduce);

    const Guarded out = place(before, style());
    const Guarded values = place(src, style());
    const Tensor where = place(index, style()).expand(shape);
    SCOPED_TRACE(testing::Message()
                 << describe(values) << " by " << describe(where) << " along " << dim << " into "
                 << describe(out) << ", reduction " << static_cast<int>(options.reduce)
                 << ", include_self " << options.include_self << ", deterministic "
                 << options.deterministic << ", pattern " << static_cast<int>(pattern));
    scatter(out, dim, where, values, options, stream);
    EXPECT_TRUE(reference::agree(
        out.read(), reference::scatter(before, dim, full_index, src, options), options.reduce));
  }

  // The result, which must be the same with and without `deterministic`.
  Array reduced(DType dtype, const std::vector<Number>& self, const std::vector<Number>& index,
                const std::vector<Number>& src, ScatterOptions options) {
    const Guarded out = list(dtype, self);
    const Guarded ordered = list(dtype, self);
    scatter(out, 0, list(DType::Int64, index), list(dtype, src), options, stream);
    options.deterministic = true;
    scatter(ordered, 0, list(DType::Int64, index), list(dtype, src), options, stream);
    EXPECT_TRUE(identical(ordered.read(), out.read()));
    return out.read();
  }
};

}  // namespace strew::test
