#include "cpu/feed.h"

namespace strew::cpu {

Feed::Feed(const ScatterPlan& plan, const Walk& lanes, bool settles)
    : plan_(plan),
      lanes_(lanes),
      settles_(settles),
      interleaved_(!settles && lanes.count() > 1 &&
                   (plan.entries.extent == 1 || lanes.place_of(plan.entries) > 0)),
      inner_(interleaved_ ? lanes.axes[0] : plan.entries),
      outer_(interleaved_ ? plan.entries : lanes.axes[0]),
      dtype_(plan.options.reduce == Reduce::Set ? plan.dtype() : wide_dtype(plan.dtype())),
      convert_(dtype_, lanes.operands[kValues].dtype, plan.conjugate),
      reader_(lanes, plan.table) {
  const DType index = lanes.operands[kIndex].dtype;
  widens_ = index != DType::Int32 && index != DType::Int64;
  const DType read = widens_ ? DType::Int64 : index;
  loop_ = settles ? settle_loop(plan.options.reduce, plan.dtype(), read)
                  : scatter_loop(plan.options.reduce, dtype_, read);
}

void Feed::reduce(const Offsets& at, Sheet sheet, const Lines& lines) const {
  if (!widens_ && convert_.only_moves() && !plan_.alpha) {
    return run(loop_, at, sheet, grid_at(kValues, at), grid_at(kIndex, at), lines);
  }

  BlockBuffer numbers;
  IndexBlock widened;
  const Converter widen(DType::Int64, lanes_.operands[kIndex].dtype);
  for_each_block(sheet, [&](int64_t column, int64_t row, Sheet block) {
    const Offsets from = advanced(advanced(at, inner_, column), outer_, row);
    const Grid indices =
        widens_ ? dense_grid(&widened, sizeof(int64_t), block.count) : grid_at(kIndex, from);
    if (widens_) widen(indices, grid_at(kIndex, from), block);
    prepare(numbers, from, block);
    run(loop_, from, block, dense_grid(&numbers, size_of(dtype_), block.count), indices,
        {lines.starts.from(column, row), lines.stride, lines.copy_pitch});
  });
}

void Feed::reduce_within(Range window, const Lines& line) const {
  const EntryLoop loop = scatter_loop(plan_.options.reduce, dtype_, DType::Int64);
  const int size = size_of(dtype_);
  BlockBuffer numbers;
  IndexBlock indices;
  // Entries are kept until there are a block of them, for the loop to fetch ahead in.
  std::array<BlockBuffer, 2> kept_numbers;
  std::array<int64_t, 2 * kBlock> kept_indices;
  int64_t kept = 0;
  for (int64_t first = 0; first < inner_.extent; first += kBlock) {
    const Offsets at = advanced({}, inner_, first);
    const int64_t count = std::min(kBlock, inner_.extent - first);
    reader_.read(indices, at, inner_, count);
    prepare(numbers, at, {count});
    kept = visit_word(size, [&, next = kept]<typename W>() mutable {
      const auto [lowest, span] = std::pair<uint64_t, uint64_t>(window.begin, window.size());
      int64_t end = next;
      for (int64_t i = 0; i < count; ++i) {
        const int64_t index = kept_indices[end] = indices[i];
        reinterpret_cast<W*>(&kept_numbers)[end] = reinterpret_cast<const W*>(&numbers)[i];
        end += index - lowest < span ? 1 : 0;
      }
      return end;
    });
    if (kept < kBlock && first + count < inner_.extent) continue;
    run(loop, at, {kept}, dense_grid(&kept_numbers, size, kept),
        dense_grid(&kept_indices, sizeof(int64_t), kept), line);
    kept = 0;
  }
}

void Feed::count(const Offsets& at, Sheet sheet, const Lines& lines) const {
  constexpr i64 kOne = 1;
  run(scatter_loop(Reduce::Sum, DType::Int64, lanes_.operands[kIndex].dtype), at, sheet,
      repeated_grid(&kOne), grid_at(kIndex, at), lines);
}

void Feed::prepare(BlockBuffer& numbers, const Offsets& at, Sheet block) const {
  convert_(dense_grid(&numbers, size_of(dtype_), block.count), grid_at(kValues, at), block);
  if (plan_.alpha) scale_numbers(&numbers, block.area(), dtype_, *plan_.alpha);
}

void Feed::run(EntryLoop loop, const Offsets& at, Sheet sheet, const Grid& values,
               const Grid& index, const Lines& lines) const {
  if (!loop({sheet, values, index, lines.starts, plan_.table.bound, plan_.table.padding,
             lines.stride, lines.copy_pitch, plan_.options})) {
    reader_.check(at, inner_, outer_, sheet);
  }
}

}  // namespace strew::cpu
