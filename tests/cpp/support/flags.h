// What a test can learn of its command line.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace strew::test {

/// The program and its switches, such as `--as-apple`.
inline std::string command;

/// Whether Vulkan's validation layer is on. It is slow, and takes from the heap in every call.
inline bool validates = false;

/// The flags of the form `--name=N`.
inline std::map<std::string_view, uint64_t> numbers;

/// Declares one of those. Call it to initialise a global, which follows the flag once `main` runs.
inline const uint64_t& number_flag(std::string_view name, uint64_t otherwise) noexcept {
  return numbers[name] = otherwise;
}

}  // namespace strew::test
