#include "plan/mask.h"

#include "plan/broadcast.h"

namespace strew {

Walk mask_walk(Ints shape, const ConstView& elements, const ConstView& mask) {
  const auto rank = static_cast<int>(shape.size());
  Walk walk;
  walk.operands = {Operand(elements), Operand(mask)};
  for (int d = rank; d-- > 0;) {
    walk.add({shape[d], {broadcast_stride(elements, d, rank), broadcast_stride(mask, d, rank)}});
  }
  walk.merge();
  return walk;
}

MaskedFillPlan plan_masked_fill(const View& x, const ConstView& mask, const Value& constant,
                                const void* value) {
  const int size = size_of(x.dtype());
  MaskedFillPlan plan{{walk_of(x, mask), constant.repeated(size)}, value};
  plan.walk.operands[kMasked].dtype = bits_dtype(size);
  plan.walk.simplify();
  if (value == nullptr) plan.walk.widen({kMasked});
  return plan;
}

}  // namespace strew
