// Entries go in the order of their groups, so that a row of the table is read from memory once.
#include "cpu/kernels/dot.h"

#include "cpu/convert.h"
#include "cpu/families.h"

namespace strew::cpu {
namespace {

constexpr int64_t kMembersAhead = 32;

template <typename T>
class Dots {
 public:
  explicit Dots(const DotPlan& plan)
      : plan_(plan),
        width_(plan.columns.count()),
        values_(
            grid_of(plan.columns, kValues, {}, plan.columns.axes[0], {1, {plan.source.stride}})),
        table_(grid_of(plan.columns, kTable, {}, plan.columns.axes[0],
                       {1, {0, 0, plan.table_stride}})),
        dot_(dot_for(plan.dtype())) {}

  void run(Range members) const {
    const int64_t fetched =
        values_.step == sizeof(T) ? std::min(width_ * values_.step, kLookahead) : 1;
    const int64_t ahead = rows_ahead(fetched, kMembersAhead);
    const auto position_at = [&](int64_t i) {
      return plan_.groups.members[std::min(i, members.end - 1)].position;
    };
    for (int64_t i = members.begin; i < members.end; ++i) {
      prefetch(plan_.rows.at(position_at(i + 2 * kMembersAhead)));
      prefetch(plan_.out.at(position_at(i + kMembersAhead)));
      if (const int64_t later = row_at(position_at(i + ahead)); has_row(later)) {
        prefetch_run(values_.row(later), fetched);
      }
      const Member member = plan_.groups.members[i];
      const double product = member.group < plan_.groups.size ? product_of(member) : 0;
      *static_cast<T*>(plan_.out.at(member.position)) = convert<T>(product);
    }
  }

 private:
  int64_t row_at(int64_t position) const {
    const void* const row = plan_.rows.at(position);
    return plan_.rows.data.dtype == DType::Int32 ? *static_cast<const i32*>(row)
                                                 : *static_cast<const i64*>(row);
  }
  bool has_row(int64_t row) const { return row >= 0 && row < plan_.source.bound; }

  // Blocks are summed in float64, which keeps the error of a long row small.
  double product_of(Member member) const {
    const int64_t row = row_at(member.position);
    const TableAxis& source = plan_.source;
    if (!has_row(row)) throw IndexError(source.op, source.dim, row, member.position, source.bound);
    std::array<BlockBuffer, 2> buffers;
    double total = 0;
    for (int64_t first = 0; first < width_; first += kBlock) {
      const int64_t count = std::min(kBlock, width_ - first);
      total += dot_(dense(table_.from(first, member.group), count, buffers[0]),
                    dense(values_.from(first, row), count, buffers[1]), count);
    }
    return total;
  }

  static const void* dense(const Grid& row, int64_t count, BlockBuffer& buffer) {
    if (row.step == sizeof(T) || count == 1) return row.data;
    move_sheet(dense_grid(&buffer, sizeof(T), count), row, {count}, sizeof(T));
    return &buffer;
  }

  const DotPlan& plan_;
  int64_t width_;
  Grid values_;
  Grid table_;
  Dot dot_;
};

}  // namespace

void dot(const DotPlan& plan, const Stream& stream) {
  const double row_bytes = std::max(plan.columns.count() * size_of(plan.dtype()), kCacheLine);
  const int64_t entries = plan.groups.entries;
  visit_float(plan.dtype(), [&]<typename T> {
    parallel_for(stream, entries, entries * (kEntryCost + row_bytes),
                 [&](Range members) { Dots<T>(plan).run(members); });
  });
}

}  // namespace strew::cpu
