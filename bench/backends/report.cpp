#include "report.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iomanip>
#include <utility>

#include "strew/detail/host.h"

namespace strew::bench {
namespace {

void print_columns(std::string_view label, std::span<const Outcome> outcomes) {
  std::printf("%-36s", std::string(label).c_str());
  const Outcome& first = outcomes.front();
  for (const Outcome& own : outcomes) {
    own.us ? std::printf("%11.1f", *own.us) : std::printf("%11s", "-");
    if (&own == &first) continue;
    own.us&& first.us ? std::printf(" %6.2fx", *own.us / *first.us) : std::printf("%8s", "-");
  }
}

// `families` are joined by "+".
void print_mean(std::string_view families, std::span<const Result> results) {
  std::vector<double> logs(results.front().outcomes.size());
  int members = 0;
  int failed = 0;
  for (const Result& result : results) {
    if (families.find(result.workload.family()) == std::string_view::npos) continue;
    ++(succeeded(result) ? members : failed);
    if (!succeeded(result)) continue;
    for (size_t i = 0; i < logs.size(); ++i) logs[i] += std::log(*result.outcomes[i].us);
  }
  if (members == 0) return;
  std::vector<Outcome> means(logs.size());
  for (size_t i = 0; i < logs.size(); ++i) means[i].us = std::exp(logs[i] / members);
  print_columns(std::string(families) + " (" + std::to_string(members) + ")", means);
  if (failed > 0) std::printf("  without %d that failed", failed);
  std::printf("\n");
}

std::string one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

void write_result(std::ostream& out, const Result& result) {
  out << "{\"workload\": " << std::quoted(result.workload.name) << ", \"outcomes\": [";
  for (const char* comma = ""; const Outcome& own : result.outcomes) {
    out << std::exchange(comma, ", ") << "{\"us\": " << (own.us ? std::to_string(*own.us) : "null")
        << ", \"failure\": " << std::quoted(one_line(own.failure)) << "}";
  }
  out << "]}";
}

}  // namespace

void print_header(std::span<const Device> devices) {
  for (const Device device : devices) {
    std::printf("%-8s%s\n", name_of(device).c_str(), detail::describe(device).c_str());
  }
  std::printf("\n%36s", "");
  for (const Device& device : devices) {
    std::printf("%8s us%s", name_of(device).c_str(), &device == devices.data() ? "" : "   ratio");
  }
  std::printf("\n");
}

void print_row(const Result& result, std::span<const Device> devices) {
  print_columns(result.workload.name, result.outcomes);
  for (size_t i = 0; i < devices.size(); ++i) {
    const std::string failure = one_line(result.outcomes[i].failure);
    if (!failure.empty()) std::printf("  %s: %s", name_of(devices[i]).c_str(), failure.c_str());
  }
  std::printf("\n");
  std::fflush(stdout);
}

void print_means(std::span<const Result> results) {
  std::printf("\nGeometric means\n");
  std::string_view family;
  for (const Result& result : results) {
    if (result.workload.family() == family) continue;
    family = result.workload.family();
    print_mean(family, results);
  }
  print_mean("copy+fill+gather+softmax", results);
  print_mean("scatter+ordered+bincount", results);
}

void write_json(std::ostream& out, const Setting& setting, std::span<const Result> results) {
  out << "{\"shrink\": " << setting.shrink << ",\n \"devices\": [";
  for (const char* comma = ""; const Device device : setting.devices) {
    out << std::exchange(comma, ",") << "\n  {\"name\": " << std::quoted(name_of(device))
        << ", \"hardware\": " << std::quoted(one_line(detail::describe(device))) << "}";
  }
  out << "],\n \"results\": [";
  for (const char* comma = ""; const Result& result : results) {
    write_result(out << std::exchange(comma, ",") << "\n  ", result);
  }
  out << "]}\n";
}

bool succeeded(const Result& result) {
  return std::ranges::all_of(result.outcomes,
                             [](const Outcome& own) { return own.failure.empty(); });
}

}  // namespace strew::bench
