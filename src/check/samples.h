// The calls that the check makes. Their shapes are about the smallest that take each strategy on
// the largest GPUs, and the tests hold them to reaching every kernel.
#pragma once

#include "check/reference/guarded.h"
#include "check/reference/operators.h"

namespace strew::check {

struct Sample {
  std::string name;
  /// The widest that it computes in.
  DType dtype;
  std::function<Difference(Rig&)> run;
};

using Samples = std::vector<Sample>;

void add_copies(Samples& samples);
void add_indexing(Samples& samples);
void add_subscripts(Samples& samples);
void add_joins(Samples& samples);
void add_counts(Samples& samples);
void add_groups(Samples& samples);
void add_softmaxes(Samples& samples);
// Of the arithmetic that only Vulkan has.
void add_maps(Samples& samples);
void add_reductions(Samples& samples);
void add_products(Samples& samples);

/// Such as "padded float32[3, 4]".
std::string name_of(DType dtype, const Shape& shape, Style style = Style::Dense);

inline std::string name_of(Reduce reduce) {
  return std::array{"set", "sum", "prod", "mean", "amin", "amax"}.at(static_cast<size_t>(reduce));
}

}  // namespace strew::check
