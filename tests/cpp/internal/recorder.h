// Runs CUDA's choice of strategy with no GPU.
#pragma once

#include <string>
#include <vector>

#include "cuda/families.h"
#include "internal/imagined.h"

namespace strew::test {

inline constexpr cuda::Limits kHopper{90, 132, 227 << 10, 50 << 20};
inline constexpr cuda::Limits kAmpere{80, 108, 163 << 10, 40 << 20};
inline constexpr cuda::Limits kBlackwell{120, 170, 99 << 10, 96 << 20};
inline constexpr cuda::Limits kTuring{75, 40, 64 << 10, 4 << 20};

class Recorder : public cuda::Queue, private Allocator {
 public:
  explicit Recorder(const cuda::Limits& limits = kHopper) : Queue(limits, nullptr) {}

  /// Each returns the operations that it queued, one to a line.
  std::string copy(const View& dst, const View& src, bool conjugate = false) {
    cuda::copy(plan_copy(walk_of(dst, src), conjugate), *this);
    return take();
  }
  std::string fill(const View& x, const Value& value) {
    cuda::fill(plan_fill(x, value), *this);
    return take();
  }
  std::string gather(const View& out, const View& x, int dim, const View& index) {
    cuda::gather(plan_index("gather", out, index, x, dim, index.rank() == 1), *this);
    return take();
  }
  std::string scatter(const View& out, const View& index, const View& src, ScatterOptions options,
                      std::optional<Value> constant = {}, int dim = 0) {
    const IndexPlan plan = plan_index("scatter", src, index, out, dim, src.rank() > index.rank());
    cuda::scatter({plan, options, constant}, [] {}, *this);
    return take();
  }
  std::string count(int64_t bins, const View& x) {
    return scatter(imagined(DType::Int64, {bins}), x, View(nullptr, DType::Int64, {}),
                   {Reduce::Sum}, Value::of(int64_t{1}));
  }
  std::string try_count(int64_t bins, const View& x) {
    const IndexPlan plan = plan_index("bincount", View(nullptr, DType::Int64, {}), x,
                                      imagined(DType::Int64, {bins}), 0, false);
    cuda::try_scatter({plan, {Reduce::Sum}, Value::of(int64_t{1})}, [] {}, *this);
    return take();
  }
  std::string group(const View& list, bool holds_offsets, int64_t size, int64_t entries) {
    cuda::group(plan_groups(list, holds_offsets, size, {}, memory_for(entries)), *this);
    return take();
  }
  std::string reduce(const View& out, const View& src, const ReduceGroupsOptions& options) {
    const Grouping grouping = grouping_of(src.size(0), out.size(0));
    cuda::reduce(plan_reduction("reduce_groups", out, 0, grouping, src, options), *this);
    return take();
  }
  std::string dot(const View& table, const View& src, const View& rows) {
    const View out = imagined(src.dtype(), {rows.count()});
    cuda::dot(plan_dot(out, grouping_of(rows.count(), table.size(0)), table, src, rows), *this);
    return take();
  }
  std::string softmax_groups(const View& x, int64_t size, SoftmaxForm form = {}) {
    cuda::softmax_groups({plan_softmax(form, x, x, x, 0), groups_of(grouping_of(x.size(0), size))},
                         *this);
    return take();
  }
  std::string largest(const View& x) {
    cuda::largest(walk_of(x, x), *this);
    return take();
  }
  std::string softmax(const View& out, const View& x, int dim, SoftmaxForm form = {}) {
    cuda::softmax(plan_softmax(form, out, x, x, dim), *this);
    return take();
  }

  /// Each distinct kernel so far.
  std::vector<cuda::KernelId> kernels;
  cuda::Grid last_grid{0};
  size_t most_scratch = 0;
  /// In blocks.
  int cluster_room = kernels::kLargestCluster;

 private:
  static detail::GroupingMemory memory_for(int64_t entries) {
    return {imagined(DType::Bits64, {entries}), imagined(DType::Int32, {entries})};
  }
  static Grouping grouping_of(int64_t entries, int64_t size) {
    const auto [members, index] = memory_for(entries);
    return detail::GroupingAccess::borrow(members, index, size);
  }

  void launch(const cuda::KernelId& kernel, const cuda::Grid& grid, const void* /*arguments*/,
              const kernels::AnyWalk& /*walk*/) override {
    EXPECT_GT(grid.blocks, 0);
    EXPECT_LE(grid.parts, grid.clustered ? limits().cluster_blocks() : 65535);
    EXPECT_LE(grid.threads, kernels::kMostThreads);
    EXPECT_LE(grid.shared_bytes, limits().shared_bytes);
    if (std::ranges::count(kernels, kernel) == 0) kernels.push_back(kernel);
    last_grid = grid;
    note(kernel.text());
  }
  bool has_room(const cuda::KernelId& /*kernel*/, const cuda::Grid& grid) override {
    return grid.parts <= cluster_room;
  }
  void copy_bytes(void* /*dst*/, const void* /*src*/, size_t /*bytes*/) override { note("memcpy"); }
  void set_bytes(void* /*dst*/, uint8_t /*value*/, size_t /*bytes*/) override { note("memset"); }
  void wait() override { note("wait"); }
  Scratch scratch(int64_t bytes) override { return {bytes, stream_, *this}; }

  void* allocate(size_t bytes, const Stream& /*stream*/) override {
    most_scratch = std::max(most_scratch, bytes);
    return imagined(DType::UInt8, {}).data();
  }
  void deallocate(void* /*memory*/, const Stream& /*stream*/) noexcept override {}

  void note(const std::string& operation) { log_ += (log_.empty() ? "" : "\n") + operation; }
  std::string take() { return std::exchange(log_, ""); }

  Stream stream_;
  std::string log_;
};

}  // namespace strew::test
