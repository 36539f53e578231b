// The CPU's half of each operator family, as `Backend` describes them.
#pragma once

#include "plan/backend.h"

namespace strew::cpu {

void copy(const CopyPlan& plan, const Stream& stream);
void fill(const FillPlan& plan, const Stream& stream);
void gather(const WordPlan& plan, const Stream& stream);
void scatter(const ScatterPlan& plan, const Start& start, const Stream& stream);
void group(const GroupPlan& plan, const Stream& stream);
void reduce(const ReductionPlan& plan, const Stream& stream);
void dot(const DotPlan& plan, const Stream& stream);
void softmax(const SoftmaxPlan& plan, const Stream& stream);
void softmax_groups(const GroupSoftmaxPlan& plan, const Stream& stream);
int64_t largest(const Walk& list, const Stream& stream);

}  // namespace strew::cpu
