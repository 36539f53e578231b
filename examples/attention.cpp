// Each node of a small graph takes a weighted mean of its neighbours' features, on the CPU.
#include <strew/strew.h>

#include <array>
#include <iostream>

int main() try {
  using strew::DType;
  using strew::Layout;
  constexpr int kNodes = 3;
  constexpr int kEdges = 4;
  const std::array<int32_t, kEdges> sources{1, 2, 0, 0};
  const std::array<int32_t, kEdges> targets{0, 0, 2, strew::kPadding};
  const std::array<float, 6> features{1, 2, 10, 20, 30, 40};
  std::array<float, kEdges> scores{7, 7, -3, 0};
  std::array<float, 6> means{};

  // Sort the edges once, and use their groups twice.
  const auto by_target = strew::Grouping::of_index({targets.data(), DType::Int32, Layout({kEdges})},
                                                   kNodes, strew::kPadding);
  const strew::View weights(scores.data(), DType::Float32, Layout({kEdges}));
  strew::softmax_groups(weights, 0, by_target, weights);
  strew::reduce_groups({means.data(), DType::Float32, Layout({kNodes, 2})}, 0, by_target,
                       {features.data(), DType::Float32, Layout({kNodes, 2})},
                       {.rows = strew::ConstView(sources.data(), DType::Int32, Layout({kEdges})),
                        .weights = weights});

  for (const float mean : means) std::cout << mean << ' ';  // 20 30 0 0 1 2
  std::cout << '\n';
} catch (const strew::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
