#pragma once

#include "backend/backend.h"

namespace strew::cpu {

/// Each is defined in its family's folder.
class Operators final : public strew::Operators {
 public:
  void copy(const CopyPlan& plan, const Stream& stream) override;
  void fill(const FillPlan& plan, const Stream& stream) override;
  void join(const JoinPlan& plan, const Stream& stream) override;
  void pad_gradient(const PadGradientPlan& plan, const Stream& stream) override;
  void gather(const IndexPlan& plan, const Stream& stream) override;
  void scatter(const ScatterPlan& plan, const Start& start, const Stream& stream) override;
  std::optional<int64_t> try_scatter(const ScatterPlan& plan, const Start& start,
                                     const Stream& stream) override;
  void ravel(const RavelPlan& plan, const Stream& stream) override;
  void bucket(const BucketPlan& plan, const Stream& stream) override;
  void count(const MaskPlan& plan, const Stream& stream) override;
  void compact(const CompactionPlan& plan, const Stream& stream) override;
  void masked_fill(const MaskedFillPlan& plan, const Stream& stream) override;
  void scan(const ScanPlan& plan, const Stream& stream) override;
  void group(const GroupPlan& plan, const Stream& stream) override;
  void reduce(const ReductionPlan& plan, const Stream& stream) override;
  void dot(const DotPlan& plan, const Stream& stream) override;
  void softmax(const SoftmaxPlan& plan, const Stream& stream) override;
  void softmax_groups(const GroupSoftmaxPlan& plan, const Stream& stream) override;
  void loss(const LossPlan& plan, const Stream& stream) override;
  void loss_gradient(const LossGradientPlan& plan, const Stream& stream) override;
  int64_t largest(const Walk& list, const Stream& stream) override;
};

}  // namespace strew::cpu
