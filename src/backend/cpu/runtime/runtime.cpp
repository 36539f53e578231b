
#include <cstring>
#include <new>

#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/machine.h"
#include "backend/cpu/runtime/threads.h"

namespace strew::cpu {
namespace {

constexpr std::align_val_t kAlignment{kCacheLine};

void release(void* memory) { operator delete(memory, kAlignment); }

class CpuRuntime final : public Runtime {
 public:
  void* allocate(size_t bytes, const Stream& /*stream*/) override {
    return operator new(bytes, kAlignment, std::nothrow);
  }
  void deallocate(void* memory, const Stream& /*stream*/) noexcept override { release(memory); }

  detail::BackendStatus status() override {
    return {true, fmt::format("{} kernels, {}", target_name(), default_pool_name())};
  }
  std::vector<Device> devices() override { return {Device::cpu()}; }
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
  void raise_bad_index(const Stream& /*stream*/, Whose /*whose*/) override {}

  void transfer(void* dst, const void* src, size_t bytes, Toward /*toward*/,
                const Stream& /*stream*/) override {
    std::memcpy(dst, src, bytes);
  }
};

}  // namespace

const Backend* backend() {
  static const auto* const instance = new Backend{*new CpuRuntime, *new Operators};
  return instance;
}

}  // namespace strew::cpu
