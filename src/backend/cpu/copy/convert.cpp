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

  const auto cast_block = [&](const View2d& to, const View2d& from, Shape2d block) {
    const auto is_run = [&](const View2d& view, int size) {
      return view.step == size && (block.rows == 1 || view.pitch == block.columns * size);
    };
    std::array<BlockBuffer, 2> buffers;
    const void* input = from.data;
    if (!is_run(from, from_size_)) {
      move_2d(dense_view(&buffers[0], from_size_, block.columns), from, block, from_size_);
      input = &buffers[0];
    }
    if (casts_.first != nullptr) {
      casts_.first(&buffers[1], input, block.area());
      input = &buffers[1];
    }
    if (is_run(to, to_size_) && stores_ == Stores::Cached) {
      casts_.last(to.data, input, block.area());
    } else {
      BlockBuffer& output = buffers[input == &buffers[0] ? 1 : 0];
      casts_.last(&output, input, block.area());
      move_2d(to, dense_view(&output, to_size_, block.columns), block, to_size_, stores_);
    }
  };
  // A cast prefetches only within its own row, so later rows are prefetched here.
  const int64_t row_bytes =
      src.step == from_size_ ? std::min(shape.columns * from_size_, kLookahead) : 1;
  const int64_t ahead = rows_ahead(row_bytes, kLongRow);
  const int64_t rows = shape.columns >= kLongRow ? 1 : shape.rows;
  for (int64_t first = 0; first < shape.rows; first += rows) {
    if (first + ahead < shape.rows) prefetch_run(src.row(first + ahead), row_bytes);
    for_each_block({shape.columns, rows}, [&](int64_t column, int64_t row, Shape2d block) {
      cast_block(dst.from(column, first + row), src.from(column, first + row), block);
    });
  }
}

void Converter::operator()(const Walk& walk, Range steps) const {
  if (walk.axes.size() <= 2 && steps.size() == walk.count()) {
    return (*this)(view_of(walk, kDst), view_of(walk, kSrc), shape_of(walk));
  }
  for_each_2d(walk, steps.begin, steps.end, [&](const Offsets& at, Shape2d shape) {
    (*this)(view_of(walk, kDst, at), view_of(walk, kSrc, at), shape);
  });
}

}  // namespace strew::cpu
