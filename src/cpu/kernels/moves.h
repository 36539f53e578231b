// Moving the elements of a sheet unchanged.
#pragma once

#include "cpu/kernels/memory.h"
#include "cpu/sheet.h"

namespace strew::cpu {

/// The operands are disjoint.
using Move = void (*)(const Grid& dst, const Grid& src, Sheet sheet, int size);

/// The kernel for sheets of this shape and these strides, whose elements have `size` bytes. Only
/// dense rows are ever streamed.
Move move_for(const Grid& dst, const Grid& src, Sheet sheet, int size,
              Stores stores = Stores::Cached);

inline void move_sheet(const Grid& dst, const Grid& src, Sheet sheet, int size,
                       Stores stores = Stores::Cached) {
  move_for(dst, src, sheet, size, stores)(dst, src, sheet, size);
}

/// Moves row `picks[r]` of `src` to row r of `dst`. Rows are dense, and `bytes.count` bytes long.
void pick_rows(const Grid& dst, const Grid& src, const int64_t* picks, Sheet bytes, Stores stores);

/// The kernel for dense rows in `dst` and dense columns in `src`. Null if the sheet fills no
/// vector.
Move transpose_for(const Grid& dst, const Grid& src, Sheet sheet, int size);

/// Orders this thread's streaming stores before whatever tells another thread that they are done.
void finish_stores(Stores stores);

}  // namespace strew::cpu
