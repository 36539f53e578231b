#include "fuzz/planner/target.h"

// NOLINTNEXTLINE(readability-identifier-naming)
int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace strew::test::planner;
  Choices choices({data, size});
  std::array{try_layout, try_views, try_plans, try_plans}[choices.below(4)](choices);
  return 0;
}
