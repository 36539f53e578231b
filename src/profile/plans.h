// A plan as a profile shows it: some words, and the bytes that it has to move.
#pragma once

#include "plan/copy.h"
#include "plan/group.h"
#include "plan/join.h"
#include "plan/loss.h"
#include "plan/mask.h"
#include "plan/subscripts.h"
#include "profile/recording.h"

namespace strew::profile {

struct Summary {
  std::string text;
  int64_t bytes;
};

Summary summary_of(const CopyPlan& plan);
Summary summary_of(const FillPlan& plan);
Summary summary_of(const JoinPlan& plan);
Summary summary_of(const PadGradientPlan& plan);
/// Of a gather.
Summary summary_of(const IndexPlan& plan);
Summary summary_of(const ScatterPlan& plan);
Summary summary_of(const RavelPlan& plan);
Summary summary_of(const BucketPlan& plan);
Summary summary_of(const MaskPlan& plan);
Summary summary_of(const CompactionPlan& plan);
Summary summary_of(const MaskedFillPlan& plan);
Summary summary_of(const ScanPlan& plan);
Summary summary_of(const GroupPlan& plan);
Summary summary_of(const ReductionPlan& plan);
Summary summary_of(const BagPlan& plan);
Summary summary_of(const DotPlan& plan);
Summary summary_of(const SoftmaxPlan& plan);
Summary summary_of(const GroupSoftmaxPlan& plan);
Summary summary_of(const LossPlan& plan);
Summary summary_of(const LossGradientPlan& plan);

/// The jobs that have only a walk for a plan.
struct Transfer {
  const Walk& walk;
  bool uploads;
};
struct Largest {
  const Walk& list;
};

Summary summary_of(const Transfer& transfer);
Summary summary_of(const Largest& largest);

void add_plan(CallRecord& call, Summary summary);

/// Adds the plan to the call that is being recorded, if any.
template <typename Plan>
void note(const Plan& plan) {
  if (CallRecord* call = Recording::current()) add_plan(*call, summary_of(plan));
}

/// The same for a plan on its way to a backend.
template <typename Plan>
const Plan& noted(const Plan& plan) {
  note(plan);
  return plan;  // NOLINT(bugprone-return-const-ref-from-parameter): it lasts for the statement.
}

}  // namespace strew::profile
