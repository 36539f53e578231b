// Assertions on a tensor's values. They use the way by which a kernel reports a bad index.
#include <mutex>
#include <set>

#include "math/terms.h"

namespace strew::bridge::vk {
namespace {

/// A kernel keeps the pointer, so the text lasts for good.
const char* blame_for(std::string_view message) {
  static std::mutex mutex;
  static auto& kept = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  return kept.insert(c10::str(kAssertion, message)).first->c_str();
}

void run_assert_with(Call& /*call*/, const Tensor& self, std::string_view message) {
  TORCH_CHECK(self.numel() == 1, "Boolean value of Tensor with ",
              self.numel() == 0 ? "no values" : "more than one value", " is ambiguous");
  assert_later(self, message.empty() ? "Assertion is failed" : message);
}

void run_assert(Call& call, const Tensor& self) {
  run_assert_with(call, self, "Expected Tensor with single nonzero value, but got zero");
}

const Rows assertion_rows{
    row<run_assert>("_assert_async", kVk),
    row<run_assert_with>("_assert_async.msg", kVk),
};

}  // namespace

void assert_later(const Tensor& holds, std::string_view message) {
  const Host host(holds.device(), blame_for(message));
  const Tensor index = host.empty({1}, at::kInt);
  const Tensor all = holds.numel() == 1 ? holds.view(1) : holds.all().view(1);
  map_into(index, Op::LogicalNot, Terms(all), all.scalar_type());
  translating([&] {
    gather(write(host.empty({1}, at::kInt)), read(index), 0, read(index), {}, host.stream());
  });
}

}  // namespace strew::bridge::vk
