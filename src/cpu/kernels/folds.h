// Reducing whole rows into wide totals, and settling totals into a table.
#pragma once

#include "core/element.h"
#include "cpu/sheet.h"
#include "strew/ops.h"

namespace strew::cpu {

/// The most terms by which a fold fetches ahead.
inline constexpr int64_t kTermsAhead = 48;

/// Some rows of `values`, each cut to `sheet.count` columns, as the terms of a reduction.
struct Terms {
  Sheet sheet;
  Grid values;
  /// Each term's row, and then those that `kTermsAhead` later terms will have. If this is null, the
  /// rows are the first ones, and are not fetched ahead.
  const int64_t* rows = nullptr;
  /// Whether the totals hold earlier terms. Otherwise they start from the identity.
  bool resumes = false;
  bool conjugate = false;
  /// If not null, the wide number that each term is multiplied by.
  const void* factors = nullptr;
  /// If not null, what each term writes to `winners` in the columns that it wins.
  const u32* names = nullptr;
  /// Each term is this many such rows, `layer_pitch` bytes apart. Their totals follow one another.
  int64_t layers = 1;
  int64_t layer_pitch = 0;
};

/// Takes the terms one after another. The totals are dense and wide.
using Fold = void (*)(void* totals, u32* winners, const Terms& terms);

/// A sheet of a table's elements, with what a scatter has brought to each.
struct Cells {
  Sheet sheet;
  Grid table;
  /// In the wide dtype.
  Grid totals;
  /// int64. If this is null, an element whose total is the identity is taken to have had no entry.
  Grid counts;
};

/// Gives each element that received anything its new value.
using Settle = void (*)(const Cells& cells, const ScatterOptions& options);

struct Folds {
  Fold fold;
  Settle settle;
};

/// For values and a table of `dtype`, and any reduction but `Set`.
Folds folds_for(Reduce reduce, DType dtype);

}  // namespace strew::cpu
