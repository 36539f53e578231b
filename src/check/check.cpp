#include "check/check.h"

#include <fmt/format.h>

#include "check/samples.h"
#include "strew/detail/host.h"

namespace strew::check {
namespace {

const Samples& samples(DeviceKind kind) {
  static const Samples common = [] {
    Samples list;
    for (const auto add : {add_copies, add_indexing, add_subscripts, add_joins, add_counts,
                           add_groups, add_softmaxes})
      add(list);
    return list;
  }();
  static const Samples with_arithmetic = [] {
    Samples list = common;
    for (const auto add : {add_maps, add_reductions, add_products}) add(list);
    return list;
  }();
  return kind == DeviceKind::Vulkan ? with_arithmetic : common;
}

bool has_float64(const Stream& stream) {
  return detail::dtype_of_sums(DType::Float64, stream) == DType::Float64;
}

}  // namespace

std::string name_of(DType dtype, const Shape& shape, Style style) {
  constexpr std::array kNames{"", "offset ", "padded ", "transposed ", "scrambled "};
  return fmt::format("{}{}[{}]", kNames.at(static_cast<size_t>(style)), strew::name_of(dtype),
                     fmt::join(shape, ", "));
}

std::vector<std::string> sample_names(DeviceKind kind) {
  std::vector<std::string> names;
  for (const Sample& sample : samples(kind)) names.push_back(sample.name);
  return names;
}

Outcome run_sample(size_t number, Device device, uint64_t seed) {
  const Samples& all = samples(device.kind);
  const Sample& sample = all.at(number);
  Outcome outcome;
  try {
    Rig rig{Stream(device), Random(seed * all.size() + number)};
    outcome.is_skipped = sample.dtype == DType::Float64 && !has_float64(rig.stream);
    if (outcome.is_skipped) return outcome;
    const Profile profile;
    outcome.failure = sample.run(rig);
    for (const Profile::Call& call : profile.calls()) {
      for (const Profile::Kernel& kernel : call.kernels) {
        // Guarded tensors come and go by dense copies, which are no part of what a sample tries.
        const bool is_transport = call.op == "copy" && !sample.name.starts_with("copy");
        if (kernel.device == device && !is_transport) outcome.kernels.insert(kernel.name);
      }
    }
  } catch (const std::exception& error) {
    outcome.failure = error.what();
  }
  return outcome;
}

}  // namespace strew::check
