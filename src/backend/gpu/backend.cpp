#include "backend/gpu/backend.h"

#include "backend/gpu/families.h"
#include "backend/gpu/runtime/caller.h"

namespace strew::gpu {
namespace {

class GpuOperators final : public Operators {
 public:
  explicit GpuOperators(Runtime& runtime) : runtime_(runtime) {}

  void copy(const CopyPlan& plan, const Stream& stream) override { run(stream, gpu::copy, plan); }
  void fill(const FillPlan& plan, const Stream& stream) override { run(stream, gpu::fill, plan); }
  void join(const JoinPlan& plan, const Stream& stream) override { run(stream, gpu::join, plan); }
  void pad_gradient(const PadGradientPlan& plan, const Stream& stream) override {
    run(stream, gpu::pad_gradient, plan);
  }
  void gather(const IndexPlan& plan, const Stream& stream) override {
    run_indexed(stream, gpu::gather, plan);
  }
  void scatter(const ScatterPlan& plan, const Start& start, const Stream& stream) override {
    run_indexed(stream, gpu::scatter, plan, start);
  }
  std::optional<int64_t> try_scatter(const ScatterPlan& plan, const Start& start,
                                     const Stream& stream) override {
    std::optional<int64_t> found;
    run(stream, [&](Queue& queue) { found = gpu::try_scatter(plan, start, queue); });
    return found;
  }
  void ravel(const RavelPlan& plan, const Stream& stream) override {
    run_indexed(stream, gpu::ravel, plan);
  }
  void bucket(const BucketPlan& plan, const Stream& stream) override {
    run(stream, gpu::bucket, plan);
  }
  void count(const MaskPlan& plan, const Stream& stream) override { run(stream, gpu::count, plan); }
  void compact(const CompactionPlan& plan, const Stream& stream) override {
    run_indexed(stream, gpu::compact, plan);
  }
  void masked_fill(const MaskedFillPlan& plan, const Stream& stream) override {
    run(stream, gpu::masked_fill, plan);
  }
  void scan(const ScanPlan& plan, const Stream& stream) override {
    run_indexed(stream, gpu::scan, plan);
  }
  void group(const GroupPlan& plan, const Stream& stream) override {
    run_indexed(stream, gpu::group, plan);
  }
  void reduce(const ReductionPlan& plan, const Stream& stream) override {
    run_indexed(stream, gpu::reduce, plan);
  }
  bool try_reduce_bags(const BagPlan& plan, const Stream& stream) override {
    bool ran = false;
    run_indexed(stream, [&](Queue& queue) { ran = queue.strategies().reduce_bags(plan, queue); });
    return ran;
  }
  void dot(const DotPlan& plan, const Stream& stream) override {
    run_indexed(stream, gpu::dot, plan);
  }
  void softmax(const SoftmaxPlan& plan, const Stream& stream) override {
    run(stream, gpu::softmax, plan);
  }
  void softmax_groups(const GroupSoftmaxPlan& plan, const Stream& stream) override {
    run(stream, gpu::softmax_groups, plan);
  }
  void loss(const LossPlan& plan, const Stream& stream) override {
    run_indexed(stream, gpu::loss, plan);
  }
  void loss_gradient(const LossGradientPlan& plan, const Stream& stream) override {
    run_indexed(stream, gpu::loss_gradient, plan);
  }
  int64_t largest(const Walk& list, const Stream& stream) override {
    int64_t found = 0;
    run(stream, [&](Queue& queue) { found = gpu::largest(list, queue); });
    return found;
  }

 private:
  // Calls `family(arguments..., queue)`.
  void run(const Stream& stream, const auto& family, const auto&... arguments) {
    const auto work = [&](Queue& queue) { family(arguments..., queue); };
    runtime_.with_queue(stream, std::cref(work));
  }

  // For a family that can meet a bad index.
  void run_indexed(const Stream& stream, const auto& family, const auto&... arguments) {
    run(stream, [&](Queue& queue) {
      queue.report_to(queue.open_record(), stream.caller().op);
      family(arguments..., queue);
      if (waits(stream.caller()) && !queue.is_capturing()) queue.wait(Whose::Own);
    });
  }

  Runtime& runtime_;
};

}  // namespace

const Backend* make_backend(Runtime* runtime) {
  return new Backend{*runtime, *new GpuOperators(*runtime)};
}

}  // namespace strew::gpu
