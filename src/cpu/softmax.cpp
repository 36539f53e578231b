// Works on tiles of kLanes columns. A long row is wrapped across the lanes, whose partial results
// are then folded together; short rows and other dimensions get a lane for each line.
#include <cmath>
#include <functional>
#include <limits>

#include "core/arithmetic.h"
#include "cpu/convert.h"
#include "cpu/exp.h"
#include "cpu/families.h"
#include "cpu/threads.h"
#include "cpu/vectors.h"

namespace strew::cpu {
namespace {

constexpr int kLanes = 16;
constexpr int kTileRows = 256;
// A shorter row would leave most of a tile's work to the folding.
constexpr int64_t kLongRow = 48;

template <typename A>
class Lines {
 public:
  Lines(const SoftmaxPlan& plan, bool wrapped, DType wide)
      : plan_(plan),
        wrapped_(wrapped),
        positions_(wrapped ? kTileRows * kLanes : kTileRows),
        read_(wide, plan.lines.operands[kInput].dtype),
        write_(plan.lines.operands[kOut].dtype, wide) {}

  /// Runs `count` neighbouring lines from `at` on: one if wrapped, otherwise up to kLanes.
  STREW_WIDEST_VECTORS void run(const Offsets& at, int64_t count) {
    at_ = at;
    count_ = count;
    plan_.form.backward ? backward() : forward();
  }

 private:
  using Lanes = std::array<A, kLanes>;
  using Totals = std::array<double, kLanes>;
  using Tile = std::array<A, kTileRows * kLanes>;

  void forward() {
    constexpr A kLowest = -std::numeric_limits<A>::infinity();
    const auto larger = [](A a, A b) { return b > a ? b : a; };  // A NaN shows in the sum instead.
    const bool resident = plan_.along.extent <= positions_;
    Lanes peak;
    peak.fill(kLowest);
    for_each_tile([&] {
      load(input_, kInput, kLowest);
      for_each_cell([&](int i, int lane) { peak[lane] = larger(peak[lane], input_[i]); });
    });
    fold(peak, larger);

    Totals total{};
    const auto exponentiate = [&] {
      for_each_cell([&](int i, int lane) { other_[i] = exponential(input_[i] - peak[lane]); });
    };
    for_each_tile([&] {
      if (!resident) load(input_, kInput, kLowest);
      exponentiate();
      add_up(total, [&](int i) { return other_[i]; });
    });
    fold(total, std::plus{});

    Lanes scale;
    for (int lane = 0; lane < kLanes; ++lane) {
      const bool repeats = wrapped_ && lane > 0;
      scale[lane] = repeats ? scale[0] : (plan_.form.log ? std::log(total[lane]) : 1 / total[lane]);
    }
    for_each_tile([&] {
      if (!resident) load(input_, kInput, kLowest);
      if (plan_.form.log) {
        for_each_cell([&](int i, int lane) { other_[i] = input_[i] - peak[lane] - scale[lane]; });
      } else {
        if (!resident) exponentiate();
        for_each_cell([&](int i, int lane) { other_[i] *= scale[lane]; });
      }
      store(other_);
    });
  }

  void backward() {
    const auto load_both = [&] {
      load(input_, kInput, 0);
      load(other_, kSaved, 0);
    };
    Totals total{};
    for_each_tile([&] {
      load_both();
      if (plan_.form.log) {
        add_up(total, [&](int i) { return input_[i]; });
      } else {
        add_up(total, [&](int i) { return input_[i] * other_[i]; });
      }
    });
    fold(total, std::plus{});

    Lanes sum;
    std::ranges::copy(total, sum.begin());
    for_each_tile([&] {
      if (plan_.along.extent > positions_) load_both();
      if (plan_.form.log) {
        for_each_cell([&](int i, int lane) { input_[i] -= exponential(other_[i]) * sum[lane]; });
      } else {
        for_each_cell([&](int i, int lane) { input_[i] = other_[i] * (input_[i] - sum[lane]); });
      }
      store(input_);
    });
  }

  template <typename Visit>
  void for_each_tile(const Visit& visit) {
    for (first_ = 0; first_ < plan_.along.extent; first_ += positions_) {
      length_ = static_cast<int>(std::min(positions_, plan_.along.extent - first_));
      rows_ = wrapped_ ? static_cast<int>(ceil_div(length_, kLanes)) : length_;
      visit();
    }
  }

  template <typename Visit>
  void for_each_cell(const Visit& visit) const {
    for (int row = 0, rows = rows_; row < rows; ++row) {
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane) visit(row * kLanes + lane, lane);
    }
  }

  // A tile is summed in A and the tiles in double, so that a long line does not stall the sum.
  template <typename Term>
  void add_up(Totals& total, const Term& term) const {
    Lanes partial{};
    for_each_cell([&](int i, int lane) { partial[lane] += term(i); });
    for (int lane = 0; lane < kLanes; ++lane) total[lane] += partial[lane];
  }

  template <typename T, typename Combine>
  void fold(std::array<T, kLanes>& lanes, const Combine& combine) const {
    if (!wrapped_) return;
    for (int half = kLanes / 2; half > 0; half /= 2) {
      for (int lane = 0; lane < half; ++lane)
        lanes[lane] = combine(lanes[lane], lanes[lane + half]);
    }
    lanes.fill(T{lanes[0]});
  }

  // Calls `visit(cell, cell_stride, memory, memory_stride, count)` on runs that cover the tile.
  template <typename Visit>
  void for_each_strip(int k, const Visit& visit) const {
    const Operand& operand = plan_.lines.operands[k];
    const int64_t along = plan_.along.stride[k];
    const int64_t across = plan_.lines.axes[0].stride[k];
    const int64_t start = at_[k] + first_ * along;
    if (wrapped_) {
      visit(0, 1, operand.at(start), along, length_);
    } else if (across == 1) {
      for (int row = 0; row < length_; ++row) {
        visit(row * kLanes, 1, operand.at(start + row * along), 1, count_);
      }
    } else {
      for (int lane = 0; lane < count_; ++lane) {
        visit(lane, kLanes, operand.at(start + lane * across), along, length_);
      }
    }
  }

  void load(Tile& tile, int k, A padding) const {
    if (wrapped_ || count_ < kLanes) {
      std::fill(tile.data() + (wrapped_ ? length_ : 0), tile.data() + rows_ * kLanes, padding);
    }
    for_each_strip(k, [&](int cell, int cell_stride, void* memory, int64_t stride, int64_t count) {
      read_(&tile[cell], cell_stride, memory, stride, count);
    });
  }

  void store(const Tile& tile) const {
    for_each_strip(kOut,
                   [&](int cell, int cell_stride, void* memory, int64_t stride, int64_t count) {
                     write_(memory, stride, &tile[cell], cell_stride, count);
                   });
  }

  alignas(64) Tile input_;
  alignas(64) Tile other_;
  const SoftmaxPlan& plan_;
  bool wrapped_;
  int64_t positions_;  // Of a line, in one tile.
  Converter read_;
  Converter write_;
  // The current lines, and the current tile of them.
  Offsets at_{};
  int64_t count_ = 0;
  int64_t first_ = 0;
  int length_ = 0;
  int rows_ = 0;
};

template <typename A>
void softmax_in(const SoftmaxPlan& plan, DType wide, const Stream& stream) {
  const Walk& walk = plan.lines;
  const bool wrapped = plan.along.extent >= kLongRow && (plan.has_rows() || walk.count() == 1);
  const int64_t group = wrapped ? 1 : kLanes;
  parallel_for(stream, walk.count(), walk.count() * plan.along.extent, [&](Range range) {
    Lines<A> lines(plan, wrapped, wide);
    for_each_run(walk, range.begin, range.end, [&](const Offsets& at, int64_t length) {
      for (int64_t first = 0; first < length; first += group) {
        lines.run(advanced(at, walk.axes[0], first), std::min(group, length - first));
      }
    });
  });
}

}  // namespace

void softmax(const SoftmaxPlan& plan, const Stream& stream) {
  const DType wide = wide_dtype(plan.lines.operands[kInput].dtype);
  wide == DType::Float64 ? softmax_in<double>(plan, wide, stream)
                         : softmax_in<float>(plan, wide, stream);
}

}  // namespace strew::cpu
