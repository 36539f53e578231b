#include <gtest/gtest.h>

#include <iostream>
#include <map>
#include <span>

#include "strew/detail/host.h"
#include "support/lenders.h"

namespace {

// A new GPU then runs what one without clusters or much shared memory would.
bool act_as_turing() {
  using strew::Device;
  strew::detail::cap_gpus(75, 64 << 10);
  return !strew::detail::status_of(Device::cuda().kind).available ||
         strew::detail::describe(Device::cuda()).find("sm_7") != std::string::npos;
}

// Small jobs then take the strategies of large ones, and are shared among threads.
bool act_as_small_cpu() {
  static strew::test::NewThreads threads;
  strew::test::suite_threads = &threads;
  strew::detail::shrink_cpu(64);
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  strew::detail::add_compiler_folder(NVRTC_FOLDER);
  // What a flag asks for, and whether that could be done.
  const std::map<std::string_view, bool (*)()> flags{
      {"--as-turing", act_as_turing},
      {"--as-small-cpu", act_as_small_cpu},
      {"--next-target", strew::detail::drop_cpu_target}};
  for (const std::string_view flag : std::span(argv, argc).subspan(1)) {
    if (!flags.contains(flag)) {
      std::cerr << flag << " is none of --as-turing, --as-small-cpu and --next-target\n";
      return 2;
    }
    if (!flags.at(flag)()) {
      std::cerr << "could not apply " << flag << '\n';
      return 2;
    }
  }
  std::cout << "cpu: " << strew::detail::status_of(strew::Device::cpu().kind).detail << '\n';
  return RUN_ALL_TESTS();
}
