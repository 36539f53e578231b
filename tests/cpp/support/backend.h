#pragma once

#include <gmock/gmock.h>

#include "strew/detail/host.h"
#include "support/lenders.h"
#include "support/reference.h"

namespace strew {

inline std::ostream& operator<<(std::ostream& out, Device device) { return out << name_of(device); }

namespace test {

/// A test that runs on each backend, and is skipped where the machine lacks one.
class OnEachBackend : public testing::TestWithParam<Device>, public Rig {
 protected:
  void SetUp() override {
    const detail::BackendStatus status = detail::status_of(GetParam().kind);
    if (!status.available) GTEST_SKIP() << status.detail;
    stream = new_stream(GetParam());
  }

  static bool on_cpu() { return GetParam() == Device::cpu(); }
  /// An emulation takes seconds to compile a kernel. So of a table of cases it leaves out every
  /// other cell, as on a chessboard, and still meets each row and each column.
  static bool skips_cell(auto row, auto column) {
    return GetParam().kind == DeviceKind::Vulkan && vulkan::is_emulation(GetParam()) &&
           static_cast<int>(row) % 2 != static_cast<int>(column) % 2;
  }

  Guarded list(DType dtype, const std::vector<Number>& values) {
    return place(Array::list(dtype, values));
  }
  Style any_style() { return random.pick(kStyles); }

  /// The `IndexError` that `call` leads to, wherever the backend raises it.
  template <typename Call>
  std::optional<IndexError> bad_index_of(Call&& call) const {
    try {
      call();
      stream.synchronize();
    } catch (const IndexError& error) {
      return error;
    }
    return std::nullopt;
  }
};

inline std::string backend_name(const testing::TestParamInfo<Device>& test) {
  return std::array{"cpu", "cuda", "vulkan"}.at(static_cast<size_t>(test.param.kind));
}

template <typename E>
auto throws(const std::string& words) {
  return testing::ThrowsMessage<E>(testing::HasSubstr(words));
}

}  // namespace test
}  // namespace strew

#define STREW_INSTANTIATE_ON(Suite, ...) \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(__VA_ARGS__), backend_name)
#define STREW_INSTANTIATE(Suite) \
  STREW_INSTANTIATE_ON(Suite, Device::cpu(), Device::cuda(), Device::vulkan())

#define EXPECT_ERROR(Type, words, ...) EXPECT_THAT([&] { __VA_ARGS__; }, throws<Type>(words))
