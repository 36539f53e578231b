#include "math/kernels/resample.h"

#include <cmath>

#include "math/families.h"

namespace strew::math {
namespace {

// A thread's work must be bounded. In three dimensions, a tap may take twice the loops.
constexpr double kMostTaps = 1 << 14;
// Up to here, a float32 finds the outputs of an input to within one.
constexpr int64_t kLongestUpsampling = 1 << 21;
// Those that share a thread's weights, where they are not one word.
constexpr int kChannelsOfAThread = 4;

bool adapts(Filter filter) {
  return filter == Filter::AdaptiveMaxPool || filter == Filter::AdaptiveAveragePool;
}

// As PyTorch rounds it.
double scale_of(const Resampling& how, const Window& window, int64_t inputs, int64_t outputs,
                Variant variant) {
  const auto ratio = [&](int64_t a, int64_t b) {
    return variant == Variant::Float64 ? static_cast<double>(a) / b : static_cast<float>(a) / b;
  };
  if (how.aligns_corners) return outputs > 1 ? ratio(inputs - 1, outputs - 1) : 0;
  if (how.filter == Filter::Linear && inputs == outputs) return 1;
  if (how.filter == Filter::Nearest && how.dimensions == 2 &&
      (outputs == inputs || outputs == 2 * inputs))
    return ratio(inputs, outputs);
  return window.factor > 0 ? 1 / window.factor : ratio(inputs, outputs);
}

// About how many of the other side's places each written one meets.
double taps_along(Filter filter, const kernels::FilterAxis& axis, bool is_backward) {
  const double shrinkage = static_cast<double>(axis.inputs) / axis.outputs;
  double inputs = filter == Filter::Cubic || filter == Filter::AntialiasedCubic ? 4 : 2;
  if (filter >= Filter::AntialiasedLinear) inputs *= std::max(shrinkage, 1.0);
  if (filter == Filter::Nearest || filter == Filter::NearestExact) inputs = 1;
  if (adapts(filter)) inputs = shrinkage + 1;
  if (filter == Filter::MaxPool || filter == Filter::AveragePool) {
    inputs = std::min(axis.size, axis.inputs);
    if (is_backward)
      return std::min(ceil_div(int64_t{axis.size} * axis.dilation, axis.step),
                      int64_t{axis.outputs});
  }
  if (!is_backward) return inputs;
  // Each output that it meets has its weights summed anew.
  return std::ceil(inputs / shrinkage) * (filter >= Filter::AntialiasedLinear ? inputs : 1);
}

// Whether each `count` channels are an aligned word.
bool has_channel_words(const ConstView& x, int count) {
  return x.stride(1) == 1 && x.size(1) % count == 0 && gpu::has_aligned_lines(x, 1, count);
}

}  // namespace

void resample(const View& out, const ConstView& in, const ConstView* positions,
              const Resampling& how, bool is_backward, Queue& queue) {
  if (!is_floating(in.dtype())) fail<UnsupportedError>("strew resamples only floats");
  const Variant variant = variant_for({in.dtype()}, queue);
  kernels::ResampleArgs args{.written = out.data(),
                             .source = in.data(),
                             .positions = const_cast<void*>(data_of(positions)),
                             .axes = {},
                             .written_stride = out.stride(1),
                             .source_stride = in.stride(1),
                             .channels = static_cast<i32>(out.size(1)),
                             .divisor = static_cast<i32>(how.divisor),
                             .aligns_corners = how.aligns_corners,
                             .counts_padding = how.counts_padding};
  int count = kWidestWord / size_of(in.dtype());
  while (count > 1 && !(has_channel_words(out, count) && has_channel_words(in, count))) count /= 2;
  const bool is_packed =
      count > 1 && Operand(args.positions, DType::Int64).address % kWidestWord == 0;
  if (!is_packed) count = out.size(1) < kChannelsOfAThread ? out.size(1) : kChannelsOfAThread;

  Walk walk;
  walk.add({out.size(0), {out.stride(0), in.stride(0)}});
  walk.add({ceil_div(out.size(1), count), {out.stride(1) * count, in.stride(1) * count, count}});
  double taps = 1;
  int64_t places = 1;
  int64_t read_places = 1;
  for (int a = 0; a < 3; ++a) {
    kernels::FilterAxis& axis = args.axes[a] = {0, 0, 1, 1, 1, 1, 0, 1};
    if (a >= how.dimensions) continue;
    const int d = out.rank() - 1 - a;
    const Window& window = how.windows.at(d - 2);
    const int64_t inputs = is_backward ? out.size(d) : in.size(d);
    const int64_t outputs = is_backward ? in.size(d) : out.size(d);
    const int64_t reach = adapts(how.filter)
                              ? (inputs + 1) * (outputs + 1)
                              : inputs + window.size * window.dilation + window.stride;
    axis = {.stride = in.stride(d),
            .scale = number_bits(scale_of(how, window, inputs, outputs, variant), variant),
            .inputs = static_cast<i32>(inputs),
            .outputs = static_cast<i32>(outputs),
            .size = static_cast<i32>(window.size),
            .step = static_cast<i32>(window.stride),
            .padding = static_cast<i32>(window.padding),
            .dilation = static_cast<i32>(window.dilation)};
    walk.add({out.size(d), {out.stride(d), 0, 0, std::exchange(places, places * out.size(d))}});
    read_places *= in.size(d);
    taps *= taps_along(how.filter, axis, is_backward);
    const bool is_too_fine = how.filter >= Filter::Nearest && is_backward &&
                             std::max(inputs, outputs) > kLongestUpsampling;
    if (taps > kMostTaps / (how.dimensions == 3 ? 2 : 1) || is_too_fine ||
        std::max({reach, places, read_places, out.size(1)}) > INT32_MAX / 2) {
      fail<UnsupportedError>("resampling {} to {} is beyond strew's limits", in.shape(),
                             out.shape());
    }
  }
  walk.simplify();

  Footprint footprint = footprint_of({&out}, {&in});
  if (positions != nullptr)
    is_backward ? footprint.reads(*positions) : footprint.writes(*positions);
  const kernels::Resample kernel{.filter_kind = how.filter,
                                 .backward = is_backward,
                                 .type = in.dtype(),
                                 .dimensions = how.dimensions,
                                 .count = count,
                                 .in_words = is_packed,
                                 .variant = variant};
  const Axis reach{std::max(in.highest_offset(), out.highest_offset()) + 1, {1, 1}};
  gpu::for_each_launch(walk, queue, [&](const Walk& some) {
    Grid grid = gpu::grid_for(some, 1);
    grid.depth = static_cast<int64_t>(taps + 1) * (is_packed ? 1 : count);
    queue.launch(Launch(kernel, grid, args, unranked(some, reach)).touching(footprint));
  });
}

}  // namespace strew::math
