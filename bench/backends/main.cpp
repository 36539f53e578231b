// Runs the same workloads on several backends in one process, with no PyTorch in between.
#include <algorithm>
#include <fstream>
#include <iostream>

#include "options.h"
#include "report.h"
#include "strew/detail/host.h"

namespace strew::bench {
namespace {

// Returns whether every result was right.
bool run(const Options& options) {
  std::ofstream json;
  if (options.json_path) json.open(*options.json_path);
  if (json.fail()) throw UsageError("cannot write to " + *options.json_path);

  print_header(options.setting.devices);
  Inputs inputs;
  std::vector<Result> results;
  for (const Workload& workload : options.workloads) {
    results.push_back(measure(workload, options.setting, inputs));
    print_row(results.back(), options.setting.devices);
  }
  print_means(results);
  if (options.json_path) write_json(json, options.setting, results);
  return std::ranges::all_of(results, succeeded);
}

}  // namespace
}  // namespace strew::bench

int main(int argc, char** argv) try {
  using namespace strew::bench;
  strew::detail::add_compiler_folder(NVRTC_FOLDER);
  const Options options = parse_options(std::span(argv, argc).subspan(1));
  if (!options.list) return run(options) ? 0 : 1;
  for (const Workload& workload : options.workloads) std::cout << workload.name << '\n';
} catch (const strew::bench::UsageError& error) {
  std::cerr << "strew_bench: " << error.what() << "\n\n" << strew::bench::kUsage;
  return 2;
} catch (const std::exception& error) {
  std::cerr << "strew_bench: " << error.what() << '\n';
  return 1;
}
