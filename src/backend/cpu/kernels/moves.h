// Moving the elements of a 2D view unchanged.
#pragma once

#include "backend/cpu/kernels/memory.h"
#include "backend/cpu/kernels/view2d.h"

namespace strew::cpu {

/// The operands are disjoint.
using Move = void (*)(const View2d& dst, const View2d& src, Shape2d shape, int size);

/// The kernel for this shape and these strides, whose elements have `size` bytes. Only dense rows
/// are ever streamed.
Move move_for(const View2d& dst, const View2d& src, Shape2d shape, int size,
              Stores stores = Stores::Cached);

inline void move_2d(const View2d& dst, const View2d& src, Shape2d shape, int size,
                    Stores stores = Stores::Cached) {
  move_for(dst, src, shape, size, stores)(dst, src, shape, size);
}

/// Moves row `picks[r]` of `src` to row r of `dst`. Rows are dense, and `bytes.columns` bytes long.
/// They are prefetched, unless `src` is cached.
void pick_rows(const View2d& dst, const View2d& src, const int64_t* picks, Shape2d bytes,
               bool is_cached, Stores stores);

/// The kernel for dense rows in `dst`, and in `src` either dense columns or rows that take every
/// second, third or fourth element. Null if the views are otherwise, or if `shape` fills no vector.
Move transpose_for(const View2d& dst, const View2d& src, Shape2d shape, int size);

/// A fence: makes this thread's streaming stores visible before it reports that it is done.
void finish_stores(Stores stores);

}  // namespace strew::cpu
