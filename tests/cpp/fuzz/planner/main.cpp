// Stands in for libFuzzer with random bytes, so that any compiler builds and runs the target.
#include <iostream>
#include <random>

#include "fuzz/planner/target.h"

int main() {
  std::mt19937 engine;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::vector<uint8_t> bytes(engine() % 100);
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(engine());
    try {
      LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
    } catch (const std::exception& failure) {
      std::cerr << "trial " << trial << " broke this: " << failure.what() << '\n';
      return 1;
    }
  }
}
