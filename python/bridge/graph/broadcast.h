// From an index or offsets in torch_scatter's conventions to `Groups`.
#pragma once

#include "graph/checks.h"

namespace strew::bridge::graph {

/// The arguments that each function of an index starts with. A `Grouping` gives its labels as
/// `index`, and its `members` and `groups`. Without a `dim`, it is the last one of the index. One
/// of `groups`, `out` and `dim_size` must be given.
inline constexpr char kByIndex[] =
    "(str op, Tensor src, Tensor index, Tensor? members, SymInt? groups, int? dim, "
    "Tensor(a!)? out, SymInt? dim_size, bool skip_padding";

/// A list lies along `dim`, and any other index along the first dimensions of `src`.
Groups groups_of_index(const Checks& check, const Inputs& in);

/// An index of `src` that is not checked against it along its own last dimension, the `dim`.
Groups segments_of(const Checks& check, const char* name, const Tensor& index, const Tensor& src);

/// From the `segments_of` offsets, which are not empty along their `dim`.
Groups groups_of_offsets(const Groups& offsets, const SymInt& entries);

}  // namespace strew::bridge::graph
