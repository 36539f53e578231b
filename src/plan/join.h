// Plans for an output that is written in parts, each of which is a copy or a fill.
#pragma once

#include <functional>

#include "plan/copy.h"
#include "plan/padded.h"
#include "strew/join.h"

namespace strew {

/// A backend's end of a join. It may hold parts back, and write them in any order. All fills have
/// one value.
class PartWriter {
 public:
  virtual void copy(const CopyPlan& part) = 0;
  virtual void fill(const FillPlan& part) = 0;

 protected:
  ~PartWriter() = default;
};

struct JoinPlan {
  /// Over the output, which the parts cover once and none of them reads.
  Walk whole;
  /// Gives the same parts each time, and may run on several threads at once.
  std::function<void(PartWriter&)> write_parts;
};

/// How many steps of a simplified walk write below `address`.
int64_t steps_below(const Walk& walk, uintptr_t address);

/// Plans the parts of a concatenation. Most are like the one before, whose plan is then only moved.
class PartPlanner {
 public:
  explicit PartPlanner(const View& out) : out_(out) {}

  /// Of `part`, which starts `offset` elements into the output. It holds until the next call.
  const CopyPlan& plan(const ConstView& part, int64_t offset, bool conjugate);

 private:
  const View& out_;
  /// What the plan is for.
  Layout layout_;
  std::array<Operand, 2> operands_;
  std::optional<CopyPlan> plan_;
};

/// Elements of a padded array along one dimension, and those of the source that they repeat.
struct Strip {
  int64_t first;
  int64_t length;
  int64_t source_first;
  int64_t source_step;
};

struct Box {
  /// The box in `padded`, and its source in `x`, in the same shape.
  View within(const ConstView& padded) const;
  View source_in(const ConstView& x) const;

  detail::InlineVector<Strip, kMaxRank> strips;
  bool is_padding = false;
};

/// Cuts the result of `pad` into boxes that are not empty. If it has one that is no padding, that
/// comes first. Constant padding has no source.
void for_each_box(Ints padded, Ints shape, Ints before, PadMode mode,
                  const std::function<void(const Box&)>& visit);

/// Gives each element the sum of the gradient at every place where a pad has put it.
struct PadGradientPlan {
  /// Over the real numbers of the result, `kDst`, their own places in `kSrc`, and `kCoordinates`.
  Walk walk;
  std::array<PaddedAxis, kPaddedAxes> axes;
  /// The most in one sum.
  int64_t terms;

  DType dtype() const { return walk.operands[kDst].dtype; }
};

/// Only the last `kPaddedAxes` dimensions are padded, and those have under 2^29 elements.
PadGradientPlan plan_pad_gradient(const View& out, const ConstView& grad, Ints before,
                                  bool reflects);

}  // namespace strew
