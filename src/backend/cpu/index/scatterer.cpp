#include "backend/cpu/index/scatterer.h"

#include "backend/cpu/index/scatter.h"
#include "backend/cpu/kernels/memory.h"

namespace strew::cpu {
namespace {

// Whether memory runs across the lanes: that of rows in the table, or else that of the entries,
// unless the lanes' lines of the table would evict each other.
bool runs_across(const ScatterPlan& plan, const Walk& lanes) {
  if (lanes.count() == 1 || plan.entries.extent == 1) return lanes.count() > 1;
  const Axis& across = lanes.axes[0];
  const int64_t step = std::abs(across.stride[kTable]) * size_of(plan.dtype());
  const int64_t slot = std::abs(plan.table.stride) * size_of(plan.dtype());
  const bool shares = across.stride[kIndex] == 0;
  if (shares && across.extent >= kWideRow && step < slot) return true;
  if (slot < kCacheLine && cache_share(step) >= kNearRows && plan.entries.extent >= 2 * kWideRow &&
      (shares || std::abs(plan.entries.stride[kIndex]) == 1)) {
    return false;
  }
  return lanes.place_of(plan.located()) > 0;
}

}  // namespace

Scatterer::Scatterer(const ScatterPlan& plan, const Walk& lanes, bool settles)
    : plan_(plan),
      lanes_(lanes),
      settles_(settles),
      interleaved_(!settles && runs_across(plan, lanes)),
      inner_(interleaved_ ? lanes.axes[0] : plan.entries),
      outer_(interleaved_ ? plan.entries : lanes.axes[0]),
      dtype_(needs_totals(plan) ? wide_dtype(plan.dtype()) : plan.dtype()),
      convert_(dtype_, lanes.operands[kValues].dtype, plan.conjugate),
      reader_(lanes, plan.table) {
  const DType index = lanes.operands[kIndex].dtype;
  widens_ = index != DType::Int32 && index != DType::Int64;
  const DType read = widens_ ? DType::Int64 : index;
  kernel_ = settles ? settle_kernel(plan.options.reduce, plan.dtype(), read)
                    : scatter_kernel(plan.options.reduce, dtype_, read);
}

void Scatterer::reduce(const Offsets& at, Shape2d shape, const TableLines& lines) const {
  if (!widens_ && convert_.only_moves() && !plan_.alpha) {
    return run(kernel_, at, shape, view_at(kValues, at), view_at(kIndex, at), lines);
  }

  BlockBuffer numbers;
  IndexBlock widened;
  const Converter widen(DType::Int64, lanes_.operands[kIndex].dtype);
  for_each_block(shape, [&](int64_t column, int64_t row, Shape2d block) {
    const Offsets from = advanced(advanced(at, inner_, column), outer_, row);
    const View2d indices =
        widens_ ? dense_view(&widened, sizeof(int64_t), block.columns) : view_at(kIndex, from);
    if (widens_) widen(indices, view_at(kIndex, from), block);
    load_values(numbers, from, block);
    run(kernel_, from, block, dense_view(&numbers, size_of(dtype_), block.columns), indices,
        {lines.starts.from(column, row), lines.stride, lines.replica_pitch});
  });
}

void Scatterer::reduce_within(Range window, const TableLines& line) const {
  const EntryKernel kernel = scatter_kernel(plan_.options.reduce, dtype_, DType::Int64);
  const int size = size_of(dtype_);
  BlockBuffer numbers;
  IndexBlock indices;
  // Entries in the window are collected into a full block, within which the kernel can prefetch.
  std::array<BlockBuffer, 2> kept_numbers;
  std::array<int64_t, 2 * kBlock> kept_indices;
  int64_t kept = 0;
  for (int64_t first = 0; first < inner_.extent; first += kBlock) {
    const Offsets at = advanced({}, inner_, first);
    const int64_t count = std::min(kBlock, inner_.extent - first);
    reader_.read(indices, at, inner_, count);
    load_values(numbers, at, {count});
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
    run(kernel, at, {kept}, dense_view(&kept_numbers, size, kept),
        dense_view(&kept_indices, sizeof(int64_t), kept), line);
    kept = 0;
  }
}

void Scatterer::count(const Offsets& at, Shape2d shape, const TableLines& lines) const {
  constexpr i64 kOne = 1;
  run(scatter_kernel(Reduce::Sum, DType::Int64, lanes_.operands[kIndex].dtype), at, shape,
      broadcast_view(&kOne), view_at(kIndex, at), lines);
}

void Scatterer::gather(const Offsets& at, Shape2d shape, const TableLines& lines,
                       const View2d& elements, DType dtype) const {
  run(gather_kernel(dtype, lanes_.operands[kIndex].dtype), at, shape, elements, view_at(kIndex, at),
      lines);
}

void Scatterer::set(const Offsets& at, Shape2d shape, const TableLines& lines,
                    const View2d& elements, DType dtype) const {
  run(scatter_kernel(Reduce::Set, dtype, lanes_.operands[kIndex].dtype), at, shape, elements,
      view_at(kIndex, at), lines);
}

void Scatterer::load_values(BlockBuffer& numbers, const Offsets& at, Shape2d block) const {
  convert_(dense_view(&numbers, size_of(dtype_), block.columns), view_at(kValues, at), block);
  if (plan_.alpha) scale_numbers(&numbers, block.area(), dtype_, *plan_.alpha);
}

void Scatterer::run(EntryKernel kernel, const Offsets& at, Shape2d shape, const View2d& values,
                    const View2d& index, const TableLines& lines) const {
  if (!kernel({shape, values, index, lines.starts, plan_.table, lines.stride, lines.replica_pitch,
               plan_.options, plan_.dtype()})) {
    reader_.check(at, inner_, outer_, shape);
  }
}

}  // namespace strew::cpu
