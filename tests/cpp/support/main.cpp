#include <gtest/gtest.h>

#include "strew/detail/host.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  strew::detail::add_compiler_folder(NVRTC_FOLDER);
  // A new GPU then runs what one without clusters or much shared memory would.
  if (argc > 1 && std::string_view(argv[1]) == "--as-turing") strew::detail::cap_gpus(75, 64 << 10);
  return RUN_ALL_TESTS();
}
