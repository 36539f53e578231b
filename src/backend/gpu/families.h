// Each family's host code, as `Operators` describes it: from a plan and the device's limits to a
// strategy, and from that to launches.
#pragma once

#include "backend/gpu/strategies.h"

namespace strew::gpu {

void copy(const CopyPlan& plan, Queue& queue);
void fill(const FillPlan& plan, Queue& queue);
void join(const JoinPlan& plan, Queue& queue);
void pad_gradient(const PadGradientPlan& plan, Queue& queue);
void gather(const IndexPlan& plan, Queue& queue);
void scatter(const ScatterPlan& plan, const Start& start, Queue& queue);
std::optional<int64_t> try_scatter(const ScatterPlan& plan, const Start& start, Queue& queue);
void ravel(const RavelPlan& plan, Queue& queue);
void bucket(const BucketPlan& plan, Queue& queue);
void count(const MaskPlan& plan, Queue& queue);
void compact(const CompactionPlan& plan, Queue& queue);
void masked_fill(const MaskedFillPlan& plan, Queue& queue);
void scan(const ScanPlan& plan, Queue& queue);
void group(const GroupPlan& plan, Queue& queue);
void reduce(const ReductionPlan& plan, Queue& queue);
void dot(const DotPlan& plan, Queue& queue);
void softmax(const SoftmaxPlan& plan, Queue& queue);
void softmax_groups(const GroupSoftmaxPlan& plan, Queue& queue);
void loss(const LossPlan& plan, Queue& queue);
void loss_gradient(const LossGradientPlan& plan, Queue& queue);
int64_t largest(const Walk& list, Queue& queue);

/// A fill of scratch with equal bytes.
void fill_bytes(void* memory, uint8_t value, int64_t bytes, Queue& queue);

}  // namespace strew::gpu
