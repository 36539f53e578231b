#include "backend/vulkan/runtime/probe/probe.h"

#include <utility>
#include <vector>

#include "backend/vulkan/runtime/probe/questions.h"

namespace strew::vulkan {
namespace {

using enum kernels::ProbePart;
using Results = std::vector<uint64_t>;

class Probe {
 public:
  Probe(Gpu& gpu, const Tamper& tamper)
      : gpu_(gpu), limits_(gpu.context().hardware().limits), tamper_(tamper) {}

  std::optional<Fault> find_fault() {
    for (const int threads : {kernels::kThreads, limits_.threads}) {
      if (auto fault = try_subgroups(threads)) return fault;
    }
    if (auto fault = try_shared_memory()) return fault;
    if (auto fault = try_arithmetic(Variant::Plain, kFloat32Exercises)) return fault;
    if (auto fault = try_arithmetic(Variant::Plain, kFloat16Casts)) return fault;
    if (auto fault = try_atomics(Variant::Plain)) return fault;

    if (auto fault = try_feature(&Limits::has_float64, "float64", [&] {
          const auto first = try_arithmetic(Variant::Float64, kFloat64Exercises);
          return first ? first : try_arithmetic(Variant::Float64, kFloat32Casts);
        })) {
      return fault;
    }
    if (auto fault = try_feature(&Limits::has_float_atomics, "float32 atomics",
                                 [&] { return try_atomics(Variant::FloatAtomics); })) {
      return fault;
    }
    return try_feature(&Limits::has_float64_atomics, "float64 atomics",
                       [&] { return try_atomics(Variant::Float64Atomics); });
  }

 private:
  // float64 atomics need all the other features, and would flush what the arithmetic does.
  Limits without(bool Limits::* feature) const {
    Limits limits = limits_;
    limits.*feature = false;
    limits.has_float64_atomics &=
        limits.has_float64 && limits.has_float_atomics && limits.keeps_float64_subnormals;
    return limits;
  }

  // Whatever goes wrong with a feature that kernels can do without, they do without.
  template <typename Try>
  std::optional<Fault> try_feature(bool Limits::* feature, const char* name,
                                   const Try& attempt) try {
    std::optional<Fault> fault = limits_.*feature ? attempt() : std::nullopt;
    if (fault && !fault->safe) fault->safe = without(feature);
    return fault;
  } catch (const DeviceError& error) {
    gpu_.context().check_not_lost();  // That may pass, so it is no verdict to keep.
    return Fault{fmt::format("{} cannot be used ({})", name, error.what()), without(feature)};
  }

  std::optional<Fault> try_subgroups(int threads) {
    const Results results = run({SubgroupOperations, 1, Variant::Plain}, {1, threads});
    const uint64_t width = results[0] & 0xff;
    if (std::cmp_not_equal(width, limits_.warp)) {
      Fault fault{fmt::format("subgroups have {} threads, not {}", width, limits_.warp)};
      // A width that changes with the workgroup has no safe value.
      if (threads == kernels::kThreads && width >= 4 && std::has_single_bit(width)) {
        fault.safe.emplace(limits_).warp = static_cast<int>(width);
      }
      return fault;
    }
    std::vector<bool> is_taken(threads);
    for (const uint64_t result : results) {
      const uint64_t thread = result >> 32 & 0x3ff;
      const uint64_t last = width - 1;
      const uint64_t counts = width | width / 2 << 8 | ((thread & last) + 1) << 16;
      const uint64_t numbers = thread | (thread ^ last) << 10 | (thread | last) << 20;
      if (result != (counts | numbers << 32) || thread >= is_taken.size() || is_taken[thread]) {
        return Fault{fmt::format("subgroup operations are wrong in a workgroup of {}", threads)};
      }
      is_taken[thread] = true;
    }
    return std::nullopt;
  }

  std::optional<Fault> try_shared_memory() {
    const int words = limits_.shared_bytes / 4 - 4;  // The module has one more variable.
    const Results results = run({SharedMemory, words, Variant::Plain}, {1});
    if (std::ranges::count(results, uint64_t{1} << 32) == std::ssize(results)) return std::nullopt;
    return Fault{fmt::format("{} bytes of shared memory lose their values", limits_.shared_bytes)};
  }

  std::optional<Fault> try_arithmetic(Variant variant, std::span<const Exercise> exercises) {
    constexpr std::array kTopics{"rounding is", "signed zeros are", "infinities and NaN are",
                                 "subnormals are", "subnormals are"};
    std::vector<kernels::Question> questions;
    for (const Exercise& each : exercises) questions.push_back(each.question);
    const Results results = run({Arithmetic, 1, variant}, {1}, questions);
    for (size_t i = 0; i < exercises.size(); ++i) {
      const auto [topic, question, right] = exercises[i];
      if (results[i] == right) continue;
      const bool is_half = topic == Topic::HalfSubnormals;
      const bool is_double = variant == Variant::Float64;
      Fault fault{fmt::format("float{} {} wrong ({:#x} for {:#x})",
                              is_half ? 16 : (is_double ? 64 : 32),
                              kTopics.at(static_cast<size_t>(topic)), results[i], right)};
      const auto keeps =
          is_half ? &Limits::keeps_float16_subnormals : &Limits::keeps_float64_subnormals;
      if ((is_half || (is_double && topic == Topic::Subnormals)) && limits_.*keeps) {
        fault.safe = without(keeps);
      }
      return fault;
    }
    return std::nullopt;
  }

  std::optional<Fault> try_atomics(Variant variant) {
    constexpr int kWorkgroups = 8;
    constexpr uint64_t kLast = kernels::kThreads - 1;
    constexpr uint64_t kThreads = uint64_t{kWorkgroups} * kernels::kThreads;
    const uint64_t sum = variant == Variant::Float64Atomics ? kThreads : word_of(float{kThreads});
    const Results right{kThreads, variant == Variant::Plain ? 0 : sum,
                        sum,      kThreads * UINT32_MAX,
                        kLast,    word_of(-float{kLast})};
    const Results results = run({Atomics, 1, variant}, {kWorkgroups});
    if (!reports_bad_index())
      return Fault{"a kernel's report of a bad index does not reach the host"};
    if (std::equal(right.begin(), right.end(), results.begin())) return std::nullopt;
    return Fault{
        variant == Variant::Plain
            ? "integer atomics are wrong"
            : fmt::format("float{} atomics are wrong", variant == Variant::FloatAtomics ? 32 : 64)};
  }

  bool reports_bad_index() try {
    gpu_.synchronize({}, Whose::Own);
    return false;
  } catch (const IndexError& error) {
    return error.index() == 7;
  }

  // Returns a word for each thread of a workgroup.
  Results run(const kernels::Probe& kernel, const Grid& grid,
              std::span<const kernels::Question> questions = {}) {
    Results results(grid.threads);
    const size_t bytes = std::span(results).size_bytes();
    // It goes with the device, which serves only the probe.
    auto* memory = static_cast<std::byte*>(gpu_.memory().allocate(bytes + questions.size_bytes()));
    if (memory == nullptr) fail<MemoryError>("out of memory on {}", gpu_.context().device());
    gpu_.transfers().upload(memory, results.data(), bytes);
    if (!questions.empty()) {
      gpu_.transfers().upload(memory + bytes, questions.data(), questions.size_bytes());
    }
    kernels::ProbeArgs args{.questions = reinterpret_cast<kernels::Question*>(memory + bytes),
                            .results = memory,
                            .count = static_cast<uint32_t>(questions.size()),
                            .one = 1};
    args.table.record = gpu_.open_record({});
    args.table.op = kernels::Probe::kName;
    gpu_.launch({kernel, grid, args});
    gpu_.transfers().download(results.data(), memory, bytes);
    if (tamper_) tamper_(kernel, limits_, results);
    return results;
  }

  Gpu& gpu_;
  const Limits& limits_;
  const Tamper& tamper_;
};

}  // namespace

std::optional<Fault> find_fault(Gpu& gpu, const Tamper& tamper) {
  return Probe(gpu, tamper).find_fault();
}

}  // namespace strew::vulkan
