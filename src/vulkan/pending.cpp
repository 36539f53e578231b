// Families that have no strategies yet. A real definition replaces its weak one.
#include "vulkan/families.h"

namespace strew::vulkan {
namespace {

[[noreturn]] void pending(const char* family) {
  fail<UnsupportedError>("{} is not yet available on Vulkan", family);
}

}  // namespace

[[gnu::weak]] void copy(const CopyPlan&, Queue&) { pending("copy"); }
[[gnu::weak]] void fill(const FillPlan&, Queue&) { pending("fill"); }
[[gnu::weak]] void gather(const IndexPlan&, Queue&) { pending("gather"); }
[[gnu::weak]] void scatter(const ScatterPlan&, const Start&, Queue&) { pending("scatter"); }
[[gnu::weak]] std::optional<int64_t> try_scatter(const ScatterPlan&, const Start&, Queue&) {
  pending("bincount");
}
[[gnu::weak]] void group(const GroupPlan&, Queue&) { pending("group"); }
[[gnu::weak]] void reduce(const ReductionPlan&, Queue&) { pending("reduce"); }
[[gnu::weak]] void softmax(const SoftmaxPlan&, Queue&) { pending("softmax"); }
[[gnu::weak]] int64_t largest(const Walk&, Queue&) { pending("bincount"); }

}  // namespace strew::vulkan
