#include "plan/index.h"

namespace strew {

int64_t stride_of(const Layout& layout, int d) {
  return d < layout.rank() && layout.size(d) > 1 && !layout.empty() ? layout.stride(d) : 0;
}

Walk index_list(const Walk& walk) {
  Walk list = walk.pair(kIndex, kIndex);
  list.drop_repeats(0);
  list.simplify();
  return list;
}

Axis IndexPlan::located() const {
  Axis axis = entries;
  axis.stride[kTable] = table.stride;
  return axis;
}

Walk IndexPlan::flatten() const {
  Walk walk = lanes;
  walk.axes.insert(walk.place_of(located()), entries);
  walk.merge();
  return walk;
}

int64_t IndexPlan::index_lanes() const {
  Walk indexed = lanes;
  indexed.drop_repeats(kIndex);
  return indexed.count();
}

int64_t IndexPlan::row_width() const {
  const Axis& row = lanes.axes[0];
  return row.stride[kIndex] == 0 && row.stride[kValues] == 1 ? row.extent : 1;
}

IndexPlan plan_index(const char* op, const ConstView& values, const ConstView& index,
                     const ConstView& table, int dim, bool whole_slices, bool skip_padding) {
  IndexPlan plan;
  plan.lanes.operands = {Operand(values), Operand(index), Operand(table)};
  plan.entries = kUnitAxis;
  plan.table = {table.rank() == 0 ? 1 : table.size(dim), stride_of(table, dim), op, dim};
  if (skip_padding) plan.table.padding = kPadding;

  const Layout& shape = whole_slices ? values : index;
  int64_t position = 1;
  for (int d = shape.rank(); d-- > 0;) {
    Axis axis{shape.size(d), {stride_of(values, d), 0, d == dim ? 0 : stride_of(table, d)}};
    if (!whole_slices || d == dim) {
      axis.stride[kIndex] = stride_of(index, whole_slices ? 0 : d);
      axis.stride[kPosition] = axis.stride[kIndex] == 0 ? 0 : position;
      position *= axis.extent;
    }
    if (d == dim) {
      plan.entries = axis;
    } else {
      plan.lanes.add(axis);
    }
  }
  plan.lanes.simplify();
  return plan;
}

WordPlan plan_words(const IndexPlan& plan) {
  WordPlan words{plan.flatten(), plan.table};
  words.table.stride /= words.walk.widen({kValues, kTable}, plan.table.stride);
  return words;
}

bool ScatterPlan::is_staged() const {
  if (options.reduce == Reduce::Set) return false;
  return needs_counts() || wide_dtype(dtype()) != dtype();
}

bool ScatterPlan::is_order_sensitive() const {
  return !is_integral(dtype()) && (sums() || options.reduce == Reduce::Prod);
}

bool ScatterPlan::needs_order() const {
  if (!options.deterministic || entries.extent == 1) return false;
  return options.reduce == Reduce::Set ? !constant : is_order_sensitive();
}

ScatterPlan ScatterPlan::blanking() const {
  const DType wide = wide_dtype(dtype());
  ScatterPlan blank{*this, {.reduce = Reduce::Set}};
  blank.constant =
      sums() ? Value{} : convert_value(identity_of(options.reduce, wide), wide, dtype());
  blank.lanes.operands[kValues] = {nullptr, dtype()};
  blank.entries.stride[kValues] = 0;
  for (Axis& axis : blank.lanes.axes) axis.stride[kValues] = 0;
  return blank;
}

ScatterPlan plan_bincount(const View& out, const ConstView& x, const BincountOptions& options) {
  const ConstView ones(nullptr, DType::Int64, {}, x.device());
  ScatterPlan plan{plan_index("bincount", options.weights.value_or(ones), x, out, 0, false,
                              options.skip_padding),
                   {.reduce = Reduce::Sum, .deterministic = options.deterministic}};
  if (!options.weights) plan.constant = Value::of(int64_t{1});
  plan.is_histogram = !options.weights;
  return plan;
}

}  // namespace strew
