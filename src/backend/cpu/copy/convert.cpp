#include "backend/cpu/copy/convert.h"

namespace strew::cpu {
namespace {

// Shorter rows are cast together, through a buffer.
constexpr int64_t kLongRow = 64;

}  // namespace

Converter::Converter(DType to, DType from, bool conjugate, Stores stores)
    : to_size_(size_of(to)), from_size_(size_of(from)), stores_(stores) {
  if (to != from || conjugate) casts_ = casts_for(to, from, conjugate);
}

void Converter::operator()(const View2d& dst, const View2d& src, Shape2d shape) const {
  if (only_moves()) return move_2d(dst, src, shape, to_size_, stores_);
  const bool repeats = (src.step == 0 && shape.columns > 1) || (src.pitch == 0 && shape.rows > 1);
  if (repeats && shape.area() >= kBlock / 2) return cast_repeats(dst, src, shape);
  // A cast prefetches only within its own row, so later rows are prefetched here.
  const int64_t row_bytes =
      src.step == from_size_ ? std::min(shape.columns * from_size_, kLookahead) : 1;
  const int64_t ahead = rows_ahead(row_bytes, kLongRow);
  const int64_t rows = shape.columns >= kLongRow ? 1 : shape.rows;
  const bool needs_buffer = casts_.first != nullptr || stores_ != Stores::Cached ||
                            src.step != from_size_ || dst.step != to_size_ || rows > 1;
  for (int64_t first = 0; first < shape.rows; first += rows) {
    if (first + ahead < shape.rows) prefetch_run(src.row(first + ahead), row_bytes);
    if (!needs_buffer) {
      casts_.last(dst.row(first), src.row(first), shape.columns);
      continue;
    }
    for_each_block({shape.columns, rows}, [&](int64_t column, int64_t row, Shape2d block) {
      cast_block(dst.from(column, first + row), src.from(column, first + row), block, stores_);
    });
  }
}

// Casts each distinct element once, into a buffer, and repeats it from there.
void Converter::cast_repeats(const View2d& dst, const View2d& src, Shape2d shape) const {
  const bool along = src.step == 0;
  const bool down = src.pitch == 0;
  BlockBuffer buffer;
  for_each_block({along ? 1 : shape.columns, down ? 1 : shape.rows},
                 [&](int64_t column, int64_t row, Shape2d block) {
                   const View2d cast = dense_view(&buffer, to_size_, block.columns);
                   cast_block(cast, src.from(column, row), block, Stores::Cached);
                   move_2d(dst.from(column, row),
                           {cast.data, along ? 0 : cast.step, down ? 0 : cast.pitch},
                           {along ? shape.columns : block.columns, down ? shape.rows : block.rows},
                           to_size_, stores_);
                 });
}

void Converter::cast_block(const View2d& dst, const View2d& src, Shape2d block,
                           Stores stores) const {
  std::array<BlockBuffer, 2> buffers;
  const void* input = src.data;
  if (!is_run(src, block, from_size_)) {
    move_2d(dense_view(&buffers[0], from_size_, block.columns), src, block, from_size_);
    input = &buffers[0];
  }
  if (casts_.first != nullptr) {
    casts_.first(&buffers[1], input, block.area());
    input = &buffers[1];
  }
  if (is_run(dst, block, to_size_) && stores == Stores::Cached) {
    casts_.last(dst.data, input, block.area());
  } else {
    BlockBuffer& output = buffers[input == &buffers[0] ? 1 : 0];
    casts_.last(&output, input, block.area());
    move_2d(dst, dense_view(&output, to_size_, block.columns), block, to_size_, stores);
  }
}

void Converter::operator()(const Walk& walk, Range steps) const {
  if (walk.axes.size() <= 2 && steps.size() == walk.count()) {
    return (*this)(view_of(walk, kDst), view_of(walk, kSrc), shape_of(walk));
  }
  const View2d dst = view_of(walk, kDst);
  const View2d src = view_of(walk, kSrc);
  const Shape2d whole = shape_of(walk);
  const Move move = only_moves() ? move_for(dst, src, whole, to_size_, stores_) : nullptr;
  for_each_2d(walk, steps.begin, steps.end, [&](const Offsets& at, Shape2d shape) {
    const View2d to{dst.data + at[kDst] * to_size_, dst.step, dst.pitch};
    const View2d from{src.data + at[kSrc] * from_size_, src.step, src.pitch};
    const bool is_whole = shape.columns == whole.columns && shape.rows == whole.rows;
    if (move != nullptr && is_whole) return move(to, from, shape, to_size_);
    (*this)(to, from, shape);
  });
}

}  // namespace strew::cpu
