#include "backend/gpu/launch.h"

#include <gmock/gmock.h>

#include "backend/gpu/kernels/index.h"
#include "strew/ops.h"

namespace strew::test {
namespace {

using kernels::GatherWords;

template <typename... Constants>
constexpr bool kDeclares = requires(Constants... constants) { GatherWords{constants...}; };

static_assert(kDeclares<DType, DType, int, bool>);
static_assert(kDeclares<DType, DType, int64_t, bool>);
static_assert(!kDeclares<DType, DType, int>, "a constant is missing");
static_assert(!kDeclares<DType, DType, bool, int>, "two are swapped");
static_assert(!kDeclares<int, DType, int, bool>, "a number is no dtype");
static_assert(!kDeclares<DType, Reduce, int, bool>, "nor is another enum");
static_assert(!kDeclares<DType, DType, DType, bool>, "and a dtype is no number");

TEST(Launch, ListsAKernelsConstantsInOrder) {
  const GatherWords kernel{
      .type = DType::Bits32, .index_type = DType::Int64, .unroll = 8, .lenient = true};
  using Kind = kernels::AnyConstant::Kind;
  using testing::FieldsAre;
  const auto constants = gpu::constants_of(kernel);
  EXPECT_THAT(
      std::vector(constants.begin(), constants.end()),
      testing::ElementsAre(FieldsAre(15, Kind::DType, true), FieldsAre(5, Kind::DType, true),
                           FieldsAre(8, Kind::Number, true), FieldsAre(1, Kind::Bool, false)));
}

}  // namespace
}  // namespace strew::test
