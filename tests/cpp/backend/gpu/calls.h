// Runs either GPU backend's choice of strategy with no GPU.
#pragma once

#include <string>
#include <utility>

#include "backend/gpu/families.h"
#include "support/reference.h"

namespace strew::test {

/// A view of memory that does not exist: row-major, `offset` elements past an aligned address.
inline View imagined(DType dtype, const Shape& shape, int offset = 0) {
  return {Operand(nullptr, dtype).at((int64_t{1} << 40) + offset), dtype, Layout(shape)};
}

inline View imagined(DType dtype, const Shape& shape, const Shape& strides) {
  return {imagined(dtype, {}).data(), dtype, Layout(shape, strides)};
}

/// A queue whose scratch is imagined. A subclass takes the launches, and may `note` them.
class Calls : public gpu::Queue, private Allocator {
 public:
  using Queue::Queue;

  /// Each returns the operations that it queued, one to a line.
  std::string copy(const View& dst, const View& src) {
    gpu::copy(plan_copy(walk_of(dst, src)), *this);
    return take();
  }
  std::string fill(const View& x, const Value& value) {
    gpu::fill(plan_fill(x, value), *this);
    return take();
  }
  /// Of `parts` copies of `src`: to `dst`, and then each `step` elements further.
  std::string join(const View& dst, const View& src, int parts, int64_t step) {
    const auto write = [&](PartWriter& writer) {
      Walk walk = walk_of(dst, src);
      for (int i = 0; i < parts; ++i, walk.advance({step})) writer.copy(plan_copy(walk));
    };
    gpu::join({walk_of(dst, dst), write}, *this);
    return take();
  }
  std::string pad_gradient(const View& out, const View& grad) {
    gpu::pad_gradient(plan_pad_gradient(out, grad, Shape(out.rank(), 0), true), *this);
    return take();
  }
  std::string bags(const View& table, const View& rows, int64_t count, Reduce reduce) {
    const View offsets = imagined(rows.dtype(), {count});
    const View out = imagined(table.dtype(), {count, table.size(1)});
    detail::Bags all{rows, offsets, reduce, {}, {}, rows, offsets, out};
    if (reduce == Reduce::Sum) all.weights.emplace(imagined(table.dtype(), shape_of(rows)));
    strategies().reduce_bags(plan_bags(out, table, all), *this);
    return take();
  }
  std::string gather(const View& out, const View& x, int dim, const View& index) {
    gpu::gather(plan_index("gather", out, index, x, dim, index.rank() == 1), *this);
    return take();
  }
  std::string scatter(const View& out, const View& index, const View& src, ScatterOptions options,
                      std::optional<Value> constant = {}, int dim = 0) {
    const IndexPlan plan = plan_index("scatter", src, index, out, dim, src.rank() > index.rank());
    gpu::scatter({plan, options, constant}, {}, *this);
    return take();
  }
  std::string count(int64_t bins, const View& x) {
    return scatter(imagined(DType::Int64, {bins}), x, View(nullptr, DType::Int64, {}),
                   {Reduce::Sum}, Value::of(int64_t{1}));
  }
  std::string try_count(int64_t bins, const View& x) {
    const IndexPlan plan = plan_index("bincount", View(nullptr, DType::Int64, {}), x,
                                      imagined(DType::Int64, {bins}), 0, false);
    gpu::try_scatter({plan, {Reduce::Sum}, Value::of(int64_t{1})}, {}, *this);
    return take();
  }
  std::string group(const View& list, bool holds_offsets, int64_t size, int64_t entries) {
    gpu::group(plan_groups(list, holds_offsets, size, {}, memory_for(entries)), *this);
    return take();
  }
  std::string reduce(const View& out, const View& src, const ReduceGroupsOptions& options) {
    const Grouping grouping = grouping_of(src.size(0), out.size(0));
    gpu::reduce(plan_reduction("reduce_groups", out, 0, grouping, src, options), *this);
    return take();
  }
  std::string dot(const View& table, const View& src, const View& rows) {
    const View out = imagined(src.dtype(), {rows.count()});
    gpu::dot(plan_dot(out, grouping_of(rows.count(), table.size(0)), table, src, rows), *this);
    return take();
  }
  std::string softmax_groups(const View& x, int64_t size, SoftmaxForm form = {}) {
    gpu::softmax_groups({plan_softmax(form, x, x, x, 0), groups_of(grouping_of(x.size(0), size))},
                        *this);
    return take();
  }
  std::string largest(const View& x) {
    gpu::largest(walk_of(x, x), *this);
    return take();
  }
  std::string ravel(const View& x, const View& index, bool is_flat) {
    const std::optional<ConstView> sole = index;
    const detail::Subscripts subscripts{"take", {&sole, 1}, is_flat};
    const detail::Selection selection(subscripts, x);
    const IndexedLine line(subscripts, selection, x);
    gpu::ravel(line.plan_ravel(0, imagined(line.offset_dtype(), shape_of(index))), *this);
    return take();
  }
  std::string mask(const View& x, const View& mask, Compaction job) {
    const MaskPlan plan{mask_walk(x.shape(), x, mask), nullptr};
    const Operand list(x.data(), job == Compaction::Locate ? DType::Int64 : x.dtype());
    gpu::count(plan, *this);
    gpu::compact({plan, job, list, {x.count(), 1, "masked_select", 0}}, *this);
    gpu::masked_fill(plan_masked_fill(x, mask, {}, nullptr), *this);
    return take();
  }
  std::string repeat(const View& repeats, DType label) {
    const View offsets = imagined(DType::Int64, {repeats.count() + 1});
    gpu::scan(plan_scan("repeat_interleave", offsets, repeats, {}), *this);
    const detail::GroupingMemory memory{{nullptr, DType::Bits64, {}}, imagined(label, {99})};
    gpu::group(plan_groups(offsets, true, repeats.count(), {}, memory), *this);
    return take();
  }
  std::string bucket(const View& bins, const View& x) {
    gpu::bucket({walk_of(bins, x), {}, {}, 9}, *this);
    return take();
  }
  /// Both ways, with the classes first.
  std::string loss(const View& x, const View& labels, LossReduction reduction) {
    const View total = imagined(x.dtype(), {});
    const View out =
        reduction == LossReduction::None ? imagined(x.dtype(), shape_of(labels)) : total;
    const LossPlan plan = plan_loss("nll_loss", out, total, x, 0, labels, {reduction});
    gpu::loss(plan, *this);
    gpu::loss_gradient({plan}, *this);
    return take();
  }
  std::string softmax(const View& out, const View& x, int dim, SoftmaxForm form = {}) {
    gpu::softmax(plan_softmax(form, out, x, x, dim), *this);
    return take();
  }

  size_t most_scratch = 0;

 protected:
  void note(const std::string& operation) { log_ += (log_.empty() ? "" : "\n") + operation; }

 private:
  static detail::GroupingMemory memory_for(int64_t entries) {
    return {imagined(DType::Bits64, {entries}), imagined(DType::Int32, {entries})};
  }
  static Grouping grouping_of(int64_t entries, int64_t size) {
    const auto [members, index] = memory_for(entries);
    return detail::GroupingAccess::borrow(members, index, size);
  }

  Scratch scratch(int64_t bytes) override { return {bytes, stream_, *this}; }
  void wait(Whose /*whose*/) override { note("wait"); }
  void download(void* /*host*/, const void* /*device*/, size_t /*bytes*/) override {
    wait(Whose::Any);
  }
  kernels::BadIndex* open_record() override { return nullptr; }

  void* allocate(size_t bytes, const Stream& /*stream*/) override {
    most_scratch = std::max(most_scratch, bytes);
    return imagined(DType::UInt8, {}).data();
  }
  void deallocate(void* /*memory*/, const Stream& /*stream*/) noexcept override {}

  std::string take() { return std::exchange(log_, ""); }

  Stream stream_;
  std::string log_;
};

/// Each strategy, on walks of `rank` axes and with values of `dtype`.
inline void use_every_strategy(Calls& gpu, DType dtype, int rank) {
  using enum DType;
  const auto gappy = [&](DType type, bool transposed = false) {
    Shape shape{128, 128};
    Shape strides = transposed ? Shape{1, 128} : Shape{256, 1};
    for (int64_t span = 1 << 16; std::ssize(shape) < rank; span *= 3) {
      shape.insert(shape.begin(), 2);
      strides.insert(strides.begin(), span);
    }
    return imagined(type, shape, strides);
  };
  const View x = gappy(dtype);
  const View index = gappy(Int64);
  gpu.copy(x, gappy(dtype == Float32 ? Float64 : Float32));
  gpu.copy(gappy(Float16), gappy(dtype, true));
  const DType narrow = size_of(dtype) == 2 ? UInt8 : dtype;
  gpu.copy(imagined(narrow, {99'999, 3}),
           imagined(dtype, {99'999, 3}, {1, int64_t{1} << (15 + rank)}));
  gpu.fill(imagined(dtype, {9, 99}, {128, 1}), Value{});
  gpu.join(imagined(dtype, {99}), imagined(dtype, {99}), 2, size_of(dtype) == 2 ? 99 : 100);
  gpu.join(imagined(dtype, {99}, Shape{2}), imagined(dtype, {99}), 2, 1);
  gpu.gather(x, x, 0, index);
  gpu.gather(imagined(dtype, {99, 999}), imagined(dtype, {99, 999}), 0, imagined(Int32, {99}));
  gpu.gather(imagined(dtype, {99, 999}), imagined(dtype, {99, 999}), 1, imagined(Int64, {999}));
  const View table = imagined(dtype, {9, 8});
  const View rows = imagined(dtype, {5000, 8});
  const View list = imagined(Int32, {5000});
  int turn = static_cast<int>(dtype);
  for (const Reduce reduce :
       {Reduce::Set, Reduce::Mean, Reduce::Prod, Reduce::Amin, Reduce::Amax}) {
    if (is_complex(dtype) && reduce >= Reduce::Amin) continue;
    // Every strategy meets every dtype and every reduction, if not every pair of them.
    switch (turn++ % 3) {
      case 0: gpu.scatter(x, index, x, {reduce}); break;
      case 1: gpu.scatter(x, index, x, {reduce}, {}, rank - 1); break;
      default: gpu.scatter(imagined(dtype, {1 << 20, 8}), list, rows, {reduce, false, true});
    }
  }
  gpu.ravel(x, turn % 2 == 0 ? index : list, turn % 3 == 0);
  gpu.mask(x, gappy(Bool), static_cast<Compaction>(turn % 3));
  gpu.reduce(table, rows,
             {.reduce = is_complex(dtype) ? Reduce::Set : Reduce::Amax,
              .rows = list,
              .winners = imagined(Int64, {9, 8})});
  gpu.group(imagined(Int64, {10}), true, 9, 99);
  gpu.group(imagined(Int64, {99}), false, 9, 99);
  for (const bool deterministic : {false, true}) {
    gpu.scatter(imagined(dtype, {9}), list, imagined(dtype, {5000}),
                {Reduce::Sum, true, deterministic});
  }
  if (is_floating(dtype)) {
    gpu.scatter(imagined(dtype, {5000}), imagined(Int32, {1 << 18}), imagined(dtype, {1 << 18}),
                {Reduce::Sum, true, true});
  }
  if (is_integral(dtype)) {
    gpu.count(9, imagined(dtype, {999}));
    gpu.count(60'000, imagined(dtype, {1 << 23}));
    gpu.largest(imagined(dtype, {99}));
  }
  if (wide_dtype(dtype) == Float32) {
    const View many = imagined(Int64, {1 << 23});
    gpu.scatter(imagined(dtype, {60'000}), many, imagined(dtype, {1 << 23}), {Reduce::Sum});
    gpu.scatter(imagined(dtype, {999, 3}), many, imagined(dtype, {1 << 23, 3}), {Reduce::Sum});
  }
  for (int form = 0; is_floating(dtype) && form < 4; ++form) {
    const SoftmaxForm which{form >= 2, form == 1 || form == 2};
    gpu.softmax(x, x, rank - 1 - (form + rank) % 2, which);
    const View rows_of = imagined(dtype, {2, turn++ % 2 == 0 ? 6 : 1 << 22});
    gpu.softmax(rows_of, rows_of, 1, which);
    if (form == static_cast<int>(dtype) % 4) gpu.softmax_groups(rows, 9, which);
  }
  gpu.repeat(turn % 2 == 0 ? list : imagined(Int64, {5000}), Int64);
  if (!is_floating(dtype)) return;
  gpu.dot(table, rows, list);
  gpu.bags(table, list, 99, std::array{Reduce::Sum, Reduce::Mean, Reduce::Amax}.at(turn % 3));
  gpu.pad_gradient(table, imagined(dtype, {9, 10}));
  gpu.bucket(gappy(size_of(dtype) == 2 ? UInt8 : Int32), x);
  gpu.loss(imagined(dtype, {3, 1 << 16}), imagined(Int64, {1 << 16}), LossReduction::Mean);
  gpu.loss(imagined(dtype, {3, 99}), imagined(Int32, {99}), LossReduction::None);
}

}  // namespace strew::test
