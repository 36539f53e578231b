#include <gtest/gtest.h>

#include "strew/detail/host.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  strew::detail::add_compiler_folder(NVRTC_FOLDER);
  return RUN_ALL_TESTS();
}
