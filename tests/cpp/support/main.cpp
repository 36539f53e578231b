#include <gtest/gtest.h>

#include <iostream>

#include "strew/detail/host.h"

namespace {

// A new GPU then runs what one without clusters or much shared memory would.
bool act_as_turing() {
  using strew::Device;
  strew::detail::cap_gpus(75, 64 << 10);
  return !strew::detail::status_of(Device::cuda().kind).available ||
         strew::detail::describe(Device::cuda()).find("sm_7") != std::string::npos;
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  strew::detail::add_compiler_folder(NVRTC_FOLDER);
  if (argc > 1 && !(argc == 2 && std::string_view(argv[1]) == "--as-turing" && act_as_turing())) {
    std::cerr << "could not apply " << argv[1] << "; the suite's own flag is --as-turing\n";
    return 2;
  }
  return RUN_ALL_TESTS();
}
