// What a backend does with plans. Arguments have been checked by then, and nothing is empty.
#pragma once

#include <functional>

#include "plan/copy.h"
#include "plan/group.h"
#include "plan/join.h"
#include "plan/loss.h"
#include "plan/mask.h"
#include "plan/softmax.h"
#include "plan/subscripts.h"

namespace strew {

/// Gives a scatter's table its first values. A backend calls it once it holds all its scratch, so
/// that running out of memory leaves the table untouched.
class Start {
 public:
  /// Leaves the table as it is.
  Start() = default;
  Start(std::function<void(const Stream&)> write, const Stream& stream)
      : write_(std::move(write)), stream_(&stream) {}

  void operator()() const {
    if (write_) write_(*stream_);
  }
  /// `stream` is the call's own, or that one without its threads.
  void run_on(const Stream& stream) const {
    if (write_) write_(stream);
  }

 private:
  std::function<void(const Stream&)> write_;
  const Stream* stream_ = nullptr;
};

class Operators {
 public:
  virtual ~Operators() = default;

  virtual void copy(const CopyPlan& plan, const Stream& stream) = 0;
  virtual void fill(const FillPlan& plan, const Stream& stream) = 0;
  virtual void join(const JoinPlan& plan, const Stream& stream) = 0;
  virtual void pad_gradient(const PadGradientPlan& plan, const Stream& stream) = 0;
  virtual void gather(const IndexPlan& plan, const Stream& stream) = 0;
  /// Also serves bincount, whose index may have any integer dtype.
  virtual void scatter(const ScatterPlan& plan, const Start& start, const Stream& stream) = 0;
  /// The same for one lane, except that a bad index is no error. If there is any, it leaves the
  /// table unspecified and returns what `largest` would. Waits for the stream.
  virtual std::optional<int64_t> try_scatter(const ScatterPlan& plan, const Start& start,
                                             const Stream& stream) = 0;
  virtual void ravel(const RavelPlan& plan, const Stream& stream) = 0;
  virtual void bucket(const BucketPlan& plan, const Stream& stream) = 0;
  virtual void count(const MaskPlan& plan, const Stream& stream) = 0;
  virtual void compact(const CompactionPlan& plan, const Stream& stream) = 0;
  virtual void masked_fill(const MaskedFillPlan& plan, const Stream& stream) = 0;
  virtual void scan(const ScanPlan& plan, const Stream& stream) = 0;
  virtual void group(const GroupPlan& plan, const Stream& stream) = 0;
  virtual void reduce(const ReductionPlan& plan, const Stream& stream) = 0;
  /// Returns whether it ran the plan, which a grouping and a reduction can otherwise do.
  virtual bool try_reduce_bags(const BagPlan& /*plan*/, const Stream& /*stream*/) { return false; }
  virtual void dot(const DotPlan& plan, const Stream& stream) = 0;
  virtual void softmax(const SoftmaxPlan& plan, const Stream& stream) = 0;
  virtual void softmax_groups(const GroupSoftmaxPlan& plan, const Stream& stream) = 0;
  virtual void loss(const LossPlan& plan, const Stream& stream) = 0;
  virtual void loss_gradient(const LossGradientPlan& plan, const Stream& stream) = 0;
  /// The largest of the integers in `list`, a walk of one axis and operand, with negative ones
  /// counting as larger than any other. Waits for the stream.
  virtual int64_t largest(const Walk& list, const Stream& stream) = 0;
};

}  // namespace strew
