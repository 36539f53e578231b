#include "backend/vulkan/runtime/probe/probe.h"

#include <sstream>

#include "backend/vulkan/runtime/pipelines/modules.h"
#include "backend/vulkan/runtime/probe/questions.h"
#include "core/disk_cache.h"
#include "profile/recording.h"

namespace strew::vulkan {
namespace {

constexpr uintmax_t kFolderBytes = 1 << 20;
// There are fewer things to mend, so a device that needs more does not answer the same way twice.
constexpr int kMostRounds = 8;

struct Verdict {
  Hardware hardware;
  bool is_usable = false;

  // What the probe can change.
  auto fields() {
    Limits& limits = hardware.limits;
    return std::tie(is_usable, limits.warp, limits.has_float64, limits.has_float_atomics,
                    limits.has_float64_atomics, limits.keeps_float16_subnormals,
                    limits.keeps_float64_subnormals);
  }
  std::string text() {
    std::ostringstream out;
    std::apply([&](auto... field) { ((out << field << ' '), ...); }, fields());
    return out.str() + hardware.faults;
  }
  void read(const std::string& text) {
    std::istringstream in(text);
    std::apply([&](auto&... field) { (in >> ... >> field); }, fields());
    std::getline(in >> std::ws, hardware.faults, '\0');
  }
};

// Limits are fixed as a device starts, so each round has a start of its own.
Verdict judge(Device device, Hardware hardware, const Tamper& tamper) {
  const profile::HostKernel kernel("probe", device);
  for (int round = 0; round < kMostRounds; ++round) {
    Gpu gpu(device, hardware);
    const std::optional<Fault> fault = find_fault(gpu, tamper);
    if (!fault) return {hardware, true};
    hardware.faults += "; " + fault->cause;
    if (!fault->safe) break;
    hardware.limits = *fault->safe;
  }
  return {hardware, false};
}

std::string key_for(Verdict& claims) {
  const Limits& limits = claims.hardware.limits;
  const std::string text =
      fmt::format("{} {} {}", claims.text(), limits.threads, limits.shared_bytes);
  const auto bytes = [](const auto& exercises) {
    return std::string_view(reinterpret_cast<const char*>(&exercises), sizeof(exercises));
  };
  return DiskCache::key_of(
      {{claims.hardware.identity, text, modules_digest(), bytes(kFloat32Exercises),
        bytes(kFloat64Exercises), bytes(kFloat16Casts), bytes(kFloat32Casts)}});
}

}  // namespace

Hardware probed(Device device, const Hardware& claimed, const Tamper& tamper) {
  Verdict verdict{claimed};
  const std::string key = key_for(verdict);
  std::optional<DiskCache> cache;
  if (const auto folder = detail::cache_folder("probe")) cache.emplace(*folder, kFolderBytes);
  if (const auto entry = cache ? cache->load(key) : std::nullopt) {
    verdict.read(*entry);
  } else {
    verdict = judge(device, claimed, tamper);
    if (cache) cache->store(key, verdict.text());
  }
  if (!verdict.is_usable) {
    fail<DeviceError>("{} is refused, since it would give wrong results: {}", device,
                      verdict.hardware.describe());
  }
  return verdict.hardware;
}

}  // namespace strew::vulkan
