// Sums the rows of a matrix by group, on an NVIDIA GPU if there is one.
#include <strew/strew.h>

#include <algorithm>
#include <array>
#include <iostream>

int main() try {
  using strew::DType;
  using strew::Layout;
  const std::array<float, 6> rows{1, 2, 3, 4, 5, 6};
  const std::array<int64_t, 3> groups{0, 1, 0};

  const bool has_cuda = std::ranges::count(strew::devices(), strew::Device::cuda()) != 0;
  const strew::Stream stream(has_cuda ? strew::Device::cuda() : strew::Device::cpu());
  const auto src = strew::Tensor::allocate({3, 2}, DType::Float32, stream.device());
  const auto index = strew::Tensor::allocate({3}, DType::Int64, stream.device());
  const auto sums = strew::Tensor::allocate({2, 2}, DType::Float32, stream.device());
  strew::copy(src, {rows.data(), DType::Float32, Layout({3, 2})}, stream);
  strew::copy(index, {groups.data(), DType::Int64, Layout({3})}, stream);

  strew::zero(sums, stream);
  strew::index_add(sums, 0, index, src, {}, stream);

  std::array<float, 4> result{};
  strew::copy({result.data(), DType::Float32, Layout({2, 2})}, sums, stream);
  for (const float sum : result) std::cout << sum << ' ';  // 6 8 3 4
  std::cout << "on " << name_of(stream.device()) << '\n';
} catch (const strew::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
