#include "cpu/convert.h"

namespace strew::cpu {
namespace {

// Shorter rows are cast together, through a buffer.
constexpr int64_t kLongRow = 64;

}  // namespace

Converter::Converter(DType to, DType from, bool conjugate, Stores stores)
    : to_size_(size_of(to)), from_size_(size_of(from)), stores_(stores) {
  if (to != from || conjugate) casts_ = casts_for(to, from, conjugate);
}

void Converter::operator()(const Grid& dst, const Grid& src, Sheet sheet) const {
  if (only_moves()) return move_sheet(dst, src, sheet, to_size_, stores_);

  const auto cast_block = [&](const Grid& to, const Grid& from, Sheet block) {
    const auto is_run = [&](const Grid& grid, int size) {
      return grid.step == size && (block.rows == 1 || grid.pitch == block.count * size);
    };
    std::array<BlockBuffer, 2> buffers;
    const void* input = from.data;
    if (!is_run(from, from_size_)) {
      move_sheet(dense_grid(&buffers[0], from_size_, block.count), from, block, from_size_);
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
      move_sheet(to, dense_grid(&output, to_size_, block.count), block, to_size_, stores_);
    }
  };
  // A cast fetches ahead only within its own run, which is no help to a short one.
  const int64_t row_bytes =
      src.step == from_size_ ? std::min(sheet.count * from_size_, kLookahead) : 1;
  const int64_t lead = rows_ahead(row_bytes, kLongRow);
  const int64_t rows = sheet.count >= kLongRow ? 1 : sheet.rows;
  for (int64_t first = 0; first < sheet.rows; first += rows) {
    if (first + lead < sheet.rows) prefetch_run(src.row(first + lead), row_bytes);
    for_each_block({sheet.count, rows}, [&](int64_t column, int64_t row, Sheet block) {
      cast_block(dst.from(column, first + row), src.from(column, first + row), block);
    });
  }
}

void Converter::operator()(const Walk& walk, Range steps) const {
  for_each_sheet(walk, steps.begin, steps.end, [&](const Offsets& at, Sheet sheet) {
    (*this)(grid_of(walk, kDst, at), grid_of(walk, kSrc, at), sheet);
  });
}

}  // namespace strew::cpu
