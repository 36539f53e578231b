#include "cpu/backend.h"

#include <cstring>
#include <new>

#include "cpu/families.h"
#include "cpu/limits.h"
#include "cpu/machine.h"
#include "cpu/threads.h"

namespace strew::cpu {
namespace {

constexpr std::align_val_t kAlignment{kCacheLine};

void release(void* memory) { operator delete(memory, kAlignment); }

class CpuBackend final : public Backend {
 public:
  void* allocate(size_t bytes, const Stream& /*stream*/) override {
    return operator new(bytes, kAlignment, std::nothrow);
  }
  void deallocate(void* memory, const Stream& /*stream*/) noexcept override { release(memory); }

  detail::BackendStatus status() override {
    return {true, fmt::format("{} kernels, {}", target_name(), default_pool_name())};
  }
  int device_count() override { return 1; }
  std::string describe(Device /*device*/) override {
    return fmt::format("{} threads", concurrency({}));
  }

  std::shared_ptr<void> create_storage(Device /*device*/, size_t bytes) override {
    return {allocate(bytes, {}), release};
  }
  std::shared_ptr<void> create_stream(Device /*device*/) override { return nullptr; }

  // Work is done, and its errors thrown, by the time a call returns.
  void synchronize() override {}
  void synchronize(const Stream& /*stream*/) override {}
  void raise_bad_index(const Stream& /*stream*/) override {}

  void transfer(void* dst, const void* src, size_t bytes, Toward /*toward*/,
                const Stream& /*stream*/) override {
    std::memcpy(dst, src, bytes);
  }

  void copy(const CopyPlan& plan, const Stream& stream) override { cpu::copy(plan, stream); }
  void fill(const FillPlan& plan, const Stream& stream) override { cpu::fill(plan, stream); }
  void gather(const IndexPlan& plan, const Stream& stream) override {
    cpu::gather(plan_words(plan), stream);
  }
  void scatter(const ScatterPlan& plan, const Start& start, const Stream& stream) override {
    cpu::scatter(plan, start, stream);
  }
  std::optional<int64_t> try_scatter(const ScatterPlan& plan, const Start& start,
                                     const Stream& stream) override {
    try {
      scatter(plan, start, stream);
      return std::nullopt;
    } catch (const IndexError&) {
      return largest(index_list(plan.flatten()), stream);
    }
  }
  void group(const GroupPlan& plan, const Stream& stream) override { cpu::group(plan, stream); }
  void reduce(const ReductionPlan& plan, const Stream& stream) override {
    cpu::reduce(plan, stream);
  }
  void dot(const DotPlan& plan, const Stream& stream) override { cpu::dot(plan, stream); }
  void softmax(const SoftmaxPlan& plan, const Stream& stream) override {
    cpu::softmax(plan, stream);
  }
  void softmax_groups(const GroupSoftmaxPlan& plan, const Stream& stream) override {
    cpu::softmax_groups(plan, stream);
  }
  int64_t largest(const Walk& list, const Stream& stream) override {
    return cpu::largest(list, stream);
  }
};

}  // namespace

Backend& backend() {
  static auto* const instance = new CpuBackend;  // Outlives any static that calls strew.
  return *instance;
}

}  // namespace strew::cpu
