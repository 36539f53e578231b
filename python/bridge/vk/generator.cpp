// The generators of "vk". One is a seed and a count of the calls that have drawn from it.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>

#include <cstring>

#include "vk/vk.h"

namespace strew::bridge::vk {
namespace {

class Philox final : public c10::GeneratorImpl {
 public:
  Philox(c10::DeviceIndex index, math::RandomKey key)
      : GeneratorImpl({kType, index}, c10::DispatchKeySet(kKey)), key_(key) {}

  void set_current_seed(uint64_t seed) override { key_ = {seed, 0}; }
  void set_offset(uint64_t offset) override { key_.call = offset; }
  uint64_t get_offset() const override { return key_.call; }
  uint64_t current_seed() const override { return key_.seed; }
  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom(true));
    return key_.seed;
  }

  void set_state(const c10::TensorImpl& state) override {
    at::detail::check_rng_state(state);
    if (state.numel() == sizeof(key_)) return void(std::memcpy(&key_, state.data(), sizeof(key_)));
    // A checkpoint of format 1 holds the state of the CPU's generator.
    at::CPUGeneratorImpl stored;
    stored.set_state(state);
    set_current_seed(stored.random64());
  }
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const at::TensorBase state = at::detail::empty_cpu({sizeof(key_)}, at::kByte);
    std::memcpy(state.mutable_data_ptr(), &key_, sizeof(key_));
    return state.getIntrusivePtr();
  }

 private:
  Philox* clone_impl() const override { return new Philox(device().index(), key_); }

  math::RandomKey key_;
};

}  // namespace

at::Generator new_generator(c10::DeviceIndex index) {
  return at::make_generator<Philox>(index, math::RandomKey{c10::default_rng_seed_val, 0});
}

// They start from the CPU's seed, so that it counts even if it was set before the import.
at::Generator& default_generator(c10::DeviceIndex index) {
  static auto& generators = *[] {
    auto* all = new std::array<at::Generator, kMostDevices>;
    for (int each = 0; each < kMostDevices; ++each) {
      ((*all)[each] = new_generator(each))
          .set_current_seed(at::detail::getDefaultCPUGenerator().current_seed());
    }
    return all;
  }();
  return generators[index];
}

math::RandomKey next_key(std::optional<at::Generator> given, c10::Device device) {
  at::Generator generator =
      given && given->defined() ? std::move(*given) : default_generator(device.index());
  const std::lock_guard lock(generator.mutex());
  if (generator.device().is_cpu()) return {generator.get<at::CPUGeneratorImpl>()->random64(), 0};
  TORCH_CHECK(generator.device().type() == kType,
              "Expected a 'vk' device type for generator but found '", generator.device().type(),
              "'");
  const uint64_t call = generator.get_offset();
  generator.set_offset(call + 1);
  return {generator.current_seed(), call};
}

at::Generator host_generator(const std::optional<at::Generator>& given, c10::Device device) {
  if (given && given->defined() && given->device().is_cpu()) return *given;
  const math::RandomKey key = next_key(given, device);
  // The CPU's generator reads only the low half of a seed.
  const uint64_t mixed = (key.seed * 0x9e3779b97f4a7c15 + key.call + 1) * 0xbf58476d1ce4e5b9;
  return at::detail::createCPUGenerator(mixed ^ mixed >> 32);
}

/// Of a device's default generator, or with an index of -1 of them all.
STREW_EXPORT void strew_set_state(int index, uint64_t seed, uint64_t offset) {
  for (int each = 0; each < kMostDevices; ++each) {
    if (index >= 0 && each != index) continue;
    at::Generator& generator = default_generator(each);
    const std::lock_guard lock(generator.mutex());
    generator.set_current_seed(seed);
    generator.set_offset(offset);
  }
}

STREW_EXPORT void strew_get_state(int index, math::RandomKey* state) {
  at::Generator& generator = default_generator(index);
  const std::lock_guard lock(generator.mutex());
  *state = {generator.current_seed(), generator.get_offset()};
}

}  // namespace strew::bridge::vk
