#include "plan/loss.h"

namespace strew {

LossPlan plan_loss(const char* op, const ConstView& losses, const ConstView& total_weight,
                   const ConstView& table, int dim, const ConstView& labels,
                   const LossOptions& options) {
  Walk walk;
  walk.operands = {Operand(losses), Operand(labels), Operand(table)};
  int64_t position = 1;
  for (int d = labels.rank(); d-- > 0; position *= labels.size(d)) {
    walk.add({labels.size(d),
              {stride_of(losses, d), stride_of(labels, d), stride_of(table, d < dim ? d : d + 1),
               position}});
  }
  walk.simplify();
  return {.walk = walk,
          .classes = {table.size(dim), stride_of(table, dim), op, dim, options.ignored},
          .weights = EntryList::of(options.weights),
          .reduction = options.reduction,
          .total_weight = Operand(total_weight).at()};
}

}  // namespace strew
