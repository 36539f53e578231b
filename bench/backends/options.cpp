#include "options.h"

#include <algorithm>
#include <charconv>

#include "strew/vulkan.h"

namespace strew::bench {
namespace {

bool contains(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

int64_t positive(const std::string& option, const std::string& text) {
  int64_t value = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr != end || value < 1) {
    throw UsageError(option + " is '" + text + "'; it must be a positive integer");
  }
  return value;
}

Device device_named(const std::string& name) {
  std::string usable;
  for (const Device device : devices()) {
    if (name_of(device) == name) return device;
    usable += " " + name_of(device);
  }
  throw UsageError(name + " is not one of the usable devices:" + usable);
}

std::vector<Device> every_gpu() {
  std::vector<Device> gpus = devices();
  std::erase_if(gpus, [](Device device) {
    return device == Device::cpu() ||
           (device.kind == DeviceKind::Vulkan && vulkan::is_emulation(device));
  });
  if (gpus.empty()) throw UsageError("there is no GPU; name another device with --device");
  return gpus;
}

std::vector<Workload> choose_workloads(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (std::ranges::none_of(workloads(), [&](auto& own) { return contains(own.name, word); })) {
      throw UsageError("no workload's name contains '" + word + "'");
    }
  }
  std::vector<Workload> chosen;
  for (const Workload& workload : workloads()) {
    const auto matches = [&](const std::string& word) { return contains(workload.name, word); };
    if (words.empty() || std::ranges::any_of(words, matches)) chosen.push_back(workload);
  }
  return chosen;
}

}  // namespace

Options parse_options(std::span<char* const> arguments) {
  Options options;
  Setting& setting = options.setting;
  std::vector<std::string> words;
  for (auto next = arguments.begin(); next != arguments.end();) {
    const std::string argument = *next++;
    const auto value = [&]() -> std::string {
      if (next == arguments.end()) throw UsageError(argument + " needs a value");
      return *next++;
    };
    if (argument == "--device") {
      setting.devices.push_back(device_named(value()));
    } else if (argument == "--shrink") {
      setting.shrink = positive(argument, value());
    } else if (argument == "--batch-us") {
      setting.batch_seconds = positive(argument, value()) * 1e-6;
    } else if (argument == "--json") {
      options.json_path = value();
    } else if (argument == "--list") {
      options.list = true;
    } else if (argument.starts_with('-')) {
      throw UsageError(argument + " is not an option");
    } else {
      words.push_back(argument);
    }
  }
  options.workloads = choose_workloads(words);
  if (setting.devices.empty() && !options.list) setting.devices = every_gpu();
  return options;
}

}  // namespace strew::bench
