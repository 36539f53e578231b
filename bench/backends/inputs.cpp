#include "inputs.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <random>
#include <span>
#include <thread>

namespace strew::bench {
namespace {

constexpr int64_t kPeriod = 1'000'003;  // A prime.
constexpr int64_t kChunk = 1 << 16;

using Engine = std::mt19937_64;

double fraction(Engine& engine) { return static_cast<double>(engine() >> 11) * 0x1p-53; }

// Calls `draw(chunk, engine)` on all threads. Each chunk has its own seed, so the result does not
// depend on their number.
template <typename T, typename Draw>
void in_chunks(std::span<T> all, size_t length, const Draw& draw) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t start = 0; (start = next.fetch_add(length)) < all.size();) {
      Engine engine(start);
      draw(all.subspan(start, std::min(length, all.size() - start)), engine);
    }
  };
  std::vector<std::thread> threads(std::max(1U, std::thread::hardware_concurrency()));
  for (std::thread& thread : threads) thread = std::thread(work);
  for (std::thread& thread : threads) thread.join();
}

void draw_permutation(std::span<int32_t> ids, Engine& engine) {
  std::iota(ids.begin(), ids.end(), 0);
  std::shuffle(ids.begin(), ids.end(), engine);
}

void draw_zipf(std::span<int32_t> ids, int64_t bins) {
  std::vector<int32_t> by_rank(bins);
  in_chunks(std::span(by_rank), bins, draw_permutation);
  const double log_bins = std::log(bins);
  in_chunks(ids, kChunk, [&](std::span<int32_t> chunk, Engine& engine) {
    for (int32_t& id : chunk) id = by_rank[int64_t(std::exp(log_bins * fraction(engine))) - 1];
  });
}

void draw_uniform(std::span<int32_t> ids, int64_t bins, double hot_share) {
  in_chunks(ids, kChunk, [&](std::span<int32_t> chunk, Engine& engine) {
    for (int32_t& id : chunk) {
      const bool hot = hot_share > 0 && fraction(engine) < hot_share;
      id = static_cast<int32_t>(bins * (hot ? 0.5 : fraction(engine)));
    }
  });
}

Tensor draw_ids(int64_t count, int64_t bins, Law law) {
  const Tensor list = Tensor::allocate({count}, DType::Int32);
  const std::span ids(static_cast<int32_t*>(list.data()), count);
  switch (law) {
    case Law::Zipf: draw_zipf(ids, bins); break;
    case Law::Shuffled: in_chunks(ids, bins, draw_permutation); break;
    default: draw_uniform(ids, bins, law == Law::Hot ? 0.9 : 0);
  }
  if (law == Law::Sorted) std::ranges::sort(ids);
  return list;
}

Tensor pool_of(const float* values, DType dtype) {
  const Tensor pool = Tensor::allocate({kPeriod}, dtype);
  copy(pool, {values, dtype == DType::Complex64 ? dtype : DType::Float32, Layout({kPeriod})});
  return pool;
}

// Only the pool crosses to the device.
Tensor tile(const Tensor& pool, Ints shape, Device device) {
  const Tensor result = Tensor::allocate(shape, pool.dtype(), device);
  const Tensor period = pool.slice(0, 0, result.count()).to(device);
  const int64_t length = period.count();
  const int64_t whole = result.count() / length;
  const int64_t rest = result.count() % length;
  const Stream stream(device);
  copy(result.as_strided({whole, length}, {length, 1}), period, stream);
  copy(result.as_strided({rest}, {1}, whole * length), period.slice(0, 0, rest), stream);
  return result;
}

}  // namespace

Inputs::Inputs() : normals_(3 * kPeriod) {
  in_chunks(std::span(normals_), kChunk, [](std::span<float> chunk, Engine& engine) {
    std::normal_distribution<float> normal;
    for (float& value : chunk) value = normal(engine);
  });
}

Tensor Inputs::draw_pool(DType dtype) const {
  if (dtype == DType::UInt8) return draw_ids(kPeriod, 256, Law::Uniform).to(dtype);
  // Each dtype starts elsewhere, or the output of a cast would hold its result from the outset.
  return pool_of(&normals_[static_cast<size_t>(dtype)], dtype);
}

Tensor Inputs::values(Ints shape, DType dtype, Device device) {
  if (!pools_.contains(dtype)) pools_.emplace(dtype, draw_pool(dtype));
  return tile(pools_.at(dtype), shape, device);
}

Tensor Inputs::probabilities(Ints shape, int64_t length, DType dtype, Device device) const {
  std::vector<float> squares(normals_.begin(), normals_.begin() + kPeriod);
  for (float& value : squares) value *= value / length;
  return tile(pool_of(squares.data(), dtype), shape, device);
}

Tensor Inputs::ids(int64_t count, int64_t bins, Law law, DType dtype, Device device) {
  const std::tuple key(count, bins, law);
  if (!lists_.contains(key)) lists_.emplace(key, draw_ids(count, bins, law));
  return lists_.at(key).to(device).to(dtype);
}

}  // namespace strew::bench
