// Entries go in the order of their groups, so that a row of the table is read from memory once.
#include "backend/cpu/kernels/moves.h"
#include "backend/cpu/kernels/reductions.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/threads.h"

namespace strew::cpu {
namespace {

constexpr int64_t kMembersAhead = 32;
// A shorter row takes less time than a call to the vector kernel.
constexpr int64_t kShortRow = 16;

template <typename T>
class DotRows {
 public:
  explicit DotRows(const DotPlan& plan)
      : plan_(plan),
        width_(plan.columns.count()),
        values_(view_of(plan.columns, kValues, {}, plan.columns.axes[0], plan.heads)),
        table_(view_of(plan.columns, kTable, {}, plan.columns.axes[0], plan.heads)),
        dot_(dot_for(plan.dtype())) {}

  void run(Range members) const {
    const Axis& heads = plan_.heads;
    const bool is_dense = plan_.columns.axes[0].stride[kValues] == 1 || width_ == 1;
    const int64_t dense =
        is_dense ? width_ * (heads.stride[kValues] == width_ ? heads.extent : 1) : 1;
    const int64_t fetched = std::min<int64_t>(dense * sizeof(T), kLookahead);
    const int64_t ahead = rows_ahead(fetched, kMembersAhead);
    const auto position_at = [&](int64_t i) {
      return plan_.groups.members[std::min(i, members.end - 1)].position;
    };
    for (int64_t i = members.begin; i < members.end; ++i) {
      prefetch(plan_.rows.at(position_at(i + 2 * kMembersAhead)));
      prefetch(plan_.out.at(position_at(i + kMembersAhead)));
      if (const int64_t later = row_at(position_at(i + ahead)); has_row(later)) {
        prefetch_run(offset_by(values_, later * plan_.source.stride).data, fetched);
      }
      run_entry(plan_.groups.members[i]);
    }
  }

 private:
  int64_t row_at(int64_t position) const {
    const void* const row = plan_.rows.at(position);
    return plan_.rows.data.dtype == DType::Int32 ? *static_cast<const i32*>(row)
                                                 : *static_cast<const i64*>(row);
  }
  bool has_row(int64_t row) const { return row >= 0 && row < plan_.source.bound; }

  static View2d offset_by(View2d heads, int64_t offset) {
    heads.data += offset * int64_t{sizeof(T)};
    return heads;
  }

  void run_entry(Member member) const {
    const auto write = [&](const auto& product_of) {
      T* const out = static_cast<T*>(plan_.out.at(member.position));
      for (int64_t head = 0; head < plan_.heads.extent; ++head) {
        out[head * plan_.heads.stride[kIndex]] = convert<T>(product_of(head));
      }
    };
    if (member.group >= plan_.groups.size) return write([](int64_t /*head*/) { return 0.0; });
    const int64_t row = row_at(member.position);
    const TableAxis& source = plan_.source;
    if (!has_row(row)) throw IndexError(source.op, source.dim, row, member.position, source.bound);

    const View2d a = offset_by(table_, member.group * plan_.table_stride);
    const View2d b = offset_by(values_, row * source.stride);
    if (width_ >= kShortRow)
      return write([&](int64_t head) { return long_product(a.from(0, head), b.from(0, head)); });
    write([&](int64_t head) {
      Wide<T> total = 0;
      for (int64_t c = 0; c < width_; ++c) {
        total += convert<Wide<T>>(a.at<T>(c, head)) * convert<Wide<T>>(b.at<T>(c, head));
      }
      return total;
    });
  }

  // Blocks are summed in float64, which keeps the error small.
  double long_product(const View2d& a, const View2d& b) const {
    std::array<BlockBuffer, 2> buffers;
    double total = 0;
    for (int64_t first = 0; first < width_; first += kBlock) {
      const int64_t count = std::min(kBlock, width_ - first);
      total += dot_(dense(a.from(first, 0), count, buffers[0]),
                    dense(b.from(first, 0), count, buffers[1]), count);
    }
    return total;
  }

  static const void* dense(const View2d& row, int64_t count, BlockBuffer& buffer) {
    if (row.step == sizeof(T)) return row.data;
    move_2d(dense_view(&buffer, sizeof(T), count), row, {count}, sizeof(T));
    return &buffer;
  }

  const DotPlan& plan_;
  int64_t width_;
  // The first row of each operand, with one row of the view for each head.
  View2d values_;
  View2d table_;
  Dot dot_;
};

}  // namespace

void Operators::dot(const DotPlan& plan, const Stream& stream) {
  const HostKernel kernel("dot_rows");
  const int64_t elements = plan.heads.extent * plan.columns.count();
  const double row_bytes = std::max(elements * size_of(plan.dtype()), kCacheLine);
  const int64_t entries = plan.groups.entries;
  visit_float(plan.dtype(), [&]<typename T> {
    parallel_for(stream, entries, entries * (kEntryCost + row_bytes),
                 [&](Range members) { DotRows<T>(plan).run(members); });
  });
}

}  // namespace strew::cpu
