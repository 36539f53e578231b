// Reducing whole rows into wide totals, and settling totals into a table.
#pragma once

#include "backend/cpu/kernels/view2d.h"
#include "core/reducers.h"
#include "strew/ops.h"

namespace strew::cpu {

template <typename Op>
inline constexpr bool kIsExtreme = kSame<Op, Min> || kSame<Op, Max>;

/// The longest prefetch distance of a fold, in terms.
inline constexpr int64_t kTermsAhead = 48;

/// Some rows of `values`, each cut to `shape.columns` columns, as the terms of a reduction.
struct Terms {
  Shape2d shape;
  View2d values;
  /// Each term's row, followed by `kTermsAhead` more to prefetch. If this is null, term i is row i,
  /// and nothing is prefetched.
  const int64_t* rows = nullptr;
  /// Whether the totals hold earlier terms. Otherwise they start from the identity.
  bool accumulates = false;
  bool conjugate = false;
  /// If not null, the wide number that each term is multiplied by.
  const void* factors = nullptr;
  /// If not null, each term's position, which goes to `winners` where the term is the new extreme.
  const u32* positions = nullptr;
  /// A term has a row for each batch element, `batch_pitch` bytes apart, with consecutive totals.
  int64_t batch = 1;
  int64_t batch_pitch = 0;
};

/// Takes the terms one after another. The totals are dense and wide.
using Fold = void (*)(void* totals, u32* winners, const Terms& terms);

/// A rectangle of a table's elements, with the total and count that a scatter gave each.
struct Cells {
  Shape2d shape;
  View2d table;
  /// In the wide dtype.
  View2d totals;
  /// int64. If this is null, an element whose total is the identity is taken to have had no entry.
  View2d counts;
};

/// Gives each element that received anything its new value. It writes no other.
using Settle = void (*)(const Cells& cells, const ScatterOptions& options);

struct Folds {
  Fold fold;
  Settle settle;
};

/// For values and a table of `dtype`, and any reduction but `Set`.
Folds folds_for(Reduce reduce, DType dtype);

}  // namespace strew::cpu
