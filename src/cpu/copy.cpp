#include "core/arithmetic.h"
#include "cpu/convert.h"
#include "cpu/families.h"
#include "cpu/threads.h"

namespace strew::cpu {
namespace {

// Below this, calling the converter costs more than the run that it copies.
constexpr int64_t kShortRun = 16;
// Strides that are powers of two send every line of a tile to one cache set, so a tile reads no
// more lines than a set of the L2 cache holds many times over.
constexpr int64_t kTileRun = 64;
constexpr int64_t kTileElements = 4096;

void copy_rows(const Walk& walk, const Converter& convert, const Stream& stream) {
  const Operand dst = walk.operands[kDst];
  const Operand src = walk.operands[kSrc];
  const Offsets step = walk.axes[0].stride;
  parallel_for(stream, walk.count(), walk.count(), [&](Range range) {
    for_each_run(walk, range.begin, range.end, [&](const Offsets& at, int64_t length) {
      convert(dst.at(at[kDst]), step[kDst], src.at(at[kSrc]), step[kSrc], length);
    });
  });
}

// Copies tiles of the first axis and axis `other`, so that both sides use whole cache lines.
void copy_transpose(const Walk& walk, int other, const Converter& convert, const Stream& stream) {
  const bool swap = walk.axes[0].extent < std::min(kShortRun, walk.axes[other].extent);
  const Axis run = walk.axes[swap ? other : 0];
  const Axis rows = walk.axes[swap ? 0 : other];
  const int64_t height = std::min(rows.extent, kTileElements / kTileRun);
  const int64_t width = kTileElements / height;

  // The two spare operands count a tile's first column and row.
  constexpr int kColumn = 2;
  constexpr int kRow = 3;
  Walk tiles = walk;
  tiles.axes[0] = {ceil_div(run.extent, width), {0, 0, width, 0}};
  tiles.axes[other] = {ceil_div(rows.extent, height), {0, 0, 0, height}};

  parallel_for(stream, tiles.count(), walk.count(), [&](Range range) {
    for_each_step(tiles, range.begin, range.end, [&](const Offsets& tile) {
      const Offsets corner = advanced(tile, run, tile[kColumn]);
      const int64_t length = std::min(width, run.extent - tile[kColumn]);
      for (int64_t row = tile[kRow]; row < std::min(tile[kRow] + height, rows.extent); ++row) {
        const Offsets at = advanced(corner, rows, row);
        convert(walk.operands[kDst].at(at[kDst]), run.stride[kDst],
                walk.operands[kSrc].at(at[kSrc]), run.stride[kSrc], length);
      }
    });
  });
}

}  // namespace

void copy(const CopyPlan& plan, const Stream& stream) {
  const Walk& walk = plan.walk;
  const Converter convert(walk.operands[kDst].dtype, walk.operands[kSrc].dtype, plan.conjugate);
  if (plan.pattern == CopyPattern::Transpose) {
    copy_transpose(walk, plan.source_axis, convert, stream);
  } else if (walk.axes.size() > 1 && walk.axes[0].extent < kShortRun) {
    copy_transpose(walk, 1, convert, stream);
  } else {
    copy_rows(walk, convert, stream);
  }
}

void fill(const FillPlan& plan, const Stream& stream) {
  CopyPlan broadcast{plan.walk, false, CopyPattern::Rows, 0};
  broadcast.walk.operands[kSrc] = {&plan.pattern, plan.walk.operands[kDst].dtype};
  copy(broadcast, stream);
}

}  // namespace strew::cpu
