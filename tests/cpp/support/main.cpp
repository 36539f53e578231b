#include <gtest/gtest.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <iostream>
#include <map>
#include <span>

#include "strew/detail/host.h"
#include "strew/detail/testing.h"
#include "support/flags.h"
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

// The limit on workgroups is far below any real one, so that ordinary tests split their launches.
bool act_as_apple() {
  strew::detail::cap_vulkan(1000);
  return true;
}

bool act_as_discrete() {
  strew::detail::stage_vulkan_transfers();
  return true;
}

bool act_as_flushing() {
  strew::detail::distrust_vulkan_subnormals();
  return true;
}

bool act_as_virtual_gpu() {
  strew::detail::hide_memory_pools();
  strew::detail::forgo_single_launches();
  return true;
}

std::atomic<bool> tests_are_over = false;

void fail_validation(const char* message) {
  if (tests_are_over) {
    std::cerr << "validation: " << message << '\n';
    std::_Exit(1);
  }
  ADD_FAILURE() << "validation: " << message;
}

bool validate() {
  strew::detail::validate_vulkan(fail_validation);
  strew::test::validates = true;
  return true;
}

// It starts Vulkan, so it must wait for the other flags.
bool validation_is_on() {
  const auto [available, detail] = strew::detail::status_of(strew::DeviceKind::Vulkan);
  if (!available) std::cerr << "could not apply --validate: " << detail << '\n';
  return available;
}

// A filter that is given as well wins, since that is how a death test's child finds its one test.
bool take_backend(std::string_view flag) {
  for (const std::string name : {"cpu", "cuda", "vulkan"}) {
    if (flag != "--backend=" + name) continue;
    if (GTEST_FLAG_GET(filter) == "*") GTEST_FLAG_SET(filter, "*/" + name);
    return true;
  }
  return false;
}

bool take_number(std::string_view flag) {
  const size_t equals = flag.find('=');
  const auto known = strew::test::numbers.find(flag.substr(0, equals));
  if (equals == std::string_view::npos || known == strew::test::numbers.end()) return false;
  const char* end = flag.data() + flag.size();
  const auto [stop, error] = std::from_chars(flag.data() + equals + 1, end, known->second);
  return stop == end && error == std::errc{};
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  strew::detail::add_compiler_folder(NVRTC_FOLDER);
  strew::detail::ignore_cpu_stalls();
  // What a flag asks for, and whether that could be done.
  const std::map<std::string_view, bool (*)()> flags{
      {"--as-turing", act_as_turing},     {"--as-small-cpu", act_as_small_cpu},
      {"--as-apple", act_as_apple},       {"--as-discrete", act_as_discrete},
      {"--as-flushing", act_as_flushing}, {"--as-virtual-gpu", act_as_virtual_gpu},
      {"--validate", validate},           {"--next-target", strew::detail::drop_cpu_target}};
  strew::test::command = argv[0];
  for (const std::string_view flag : std::span(argv, argc).subspan(1)) {
    if (take_backend(flag) || take_number(flag)) continue;
    if (!flags.contains(flag)) {
      std::cerr << flag << " is none of --backend=cpu|cuda|vulkan";
      for (const auto& known : flags) std::cerr << ' ' << known.first;
      for (const auto& known : strew::test::numbers) std::cerr << ' ' << known.first << "=N";
      std::cerr << '\n';
      return 2;
    }
    (strew::test::command += ' ') += flag;
    if (!flags.at(flag)()) {
      std::cerr << "could not apply " << flag << '\n';
      return 2;
    }
  }
  if (strew::test::validates && !validation_is_on()) return 2;
  std::cout << "cpu: " << strew::detail::status_of(strew::Device::cpu().kind).detail << '\n';
  const int status = RUN_ALL_TESTS();
  tests_are_over = true;
  return status;
}
