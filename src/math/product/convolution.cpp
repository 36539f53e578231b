// Convolutions as products, whose depth is the taps and the channels or, for the weight's gradient,
// the pixels. Each group is a matrix of the batch.
#include <numeric>

#include "backend/gpu/families.h"
#include "math/product/tile.h"

namespace strew::math {
namespace {

using gpu::Touch;

// The dimensions of a `Planes`. Spatial ones follow, the last of a tensor's first.
constexpr int kChannel = 0;
constexpr int kGroup = 1;
constexpr int kItem = 2;
constexpr int kSpace = 3;

// Images, whose items are the batch, or a weight, whose items are the outputs of a group.
struct Planes {
  Planes(const ConstView& view, int64_t groups, bool is_weight)
      : first(view), rank(view.rank() - 2) {
    const int split = is_weight ? 0 : 1;
    size = {view.size(1), groups, view.size(0), 1, 1, 1};
    size[is_weight ? kItem : kChannel] /= groups;
    stride = {view.stride(1), view.size(split) / groups * view.stride(split), view.stride(0)};
    for (int d = 0; d < rank; ++d) {
      size[kSpace + d] = view.size(rank + 1 - d);
      stride[kSpace + d] = view.stride(rank + 1 - d);
    }
  }

  int64_t pixels() const { return size[kSpace] * size[kSpace + 1] * size[kSpace + 2]; }

  Planes transposed() const {
    Planes other = *this;
    std::swap(other.size[kChannel], other.size[kItem]);
    std::swap(other.stride[kChannel], other.stride[kItem]);
    return other;
  }

  bool has_channels_last() const {
    return size[kChannel] > 1 ? stride[kChannel] == 1 : size[kGroup] == 1 || stride[kGroup] == 1;
  }

  // Whether each plane is dense, and a whole number of packs.
  bool has_packed_planes(int pack) const {
    int64_t dense = 1;
    for (int d = kSpace; d < kSpace + rank; ++d) {
      if (std::exchange(dense, dense * size[d]) != stride[d] && size[d] > 1) return false;
    }
    return dense % pack == 0;
  }

  Touch touch(bool is_write) const {
    const auto [lowest, highest] = walk_to(*this).span_of(kDst);
    return {first.address_at(lowest), first.address_at(highest + 1), is_write};
  }

  Walk walk_to(const Planes& to) const {
    Walk walk{.operands = {to.first, first}, .axes = {}};
    for (size_t d = 0; d < size.size(); ++d)
      walk.add({std::min(size[d], to.size[d]), {to.stride[d], stride[d]}});
    return walk;
  }

  Operand first;
  int rank;
  std::array<int64_t, kSpace + 3> size{};
  std::array<int64_t, kSpace + 3> stride{};
};

// A thin convolution finds each tap's place for very few multiplications, which costs more than a
// tile's empty part. That holds unless the packs of its channels would be mostly empty too.
int64_t thin_for(const Planes& weight) {
  return weight.pixels() > 1 && weight.size[kChannel] > 2 ? 2 : kThin;
}

// `planes` themselves if they `suit` and have that many `channels`. Otherwise room for a copy that
// has its channels last.
class Staged : public Planes {
 public:
  Staged(const Planes& planes, int64_t channels, bool suit, Queue& queue)
      : Planes(planes),
        planes_(planes),
        queue_(queue),
        bytes_(suit && channels == size[kChannel]
                   ? 0
                   : channels * size[kGroup] * size[kItem] * pixels() * first.size()),
        scratch_(queue.scratch(bytes_)) {
    if (bytes_ == 0) return;
    first = {scratch_.data(), first.dtype};
    size[kChannel] = channels;
    for (int64_t dense = 1;
         const int d : {kChannel, kGroup, kSpace, kSpace + 1, kSpace + 2, kItem}) {
      stride[d] = std::exchange(dense, dense * size[d]);
    }
  }

  /// The channels that it adds are zeros.
  void read() const {
    if (size != planes_.size) gpu::fill_bytes(scratch_.data(), 0, bytes_, queue_);
    if (bytes_ != 0) gpu::copy(plan_copy(planes_.walk_to(*this)), queue_);
  }
  void write() const {
    if (bytes_ != 0) gpu::copy(plan_copy(walk_to(planes_)), queue_);
  }

 private:
  Planes planes_;
  Queue& queue_;
  int64_t bytes_;
  Scratch scratch_;
};

// How one spatial dimension of a result reads an image: at corner + place * step + tap * tap_step.
struct Sweep {
  int64_t corner;
  int64_t step;
  int64_t tap_step;
};
using Sweeps = std::array<Sweep, 3>;

class Convolver {
 public:
  Convolver(const ConstView& weight, const Convolution& how, Queue& queue)
      : weight_(weight, how.groups, true),
        queue_(queue),
        pack_(pack_of(tile_variant(weight.dtype(), queue.limits()))) {
    for (int d = 0; d < weight_.rank; ++d) {
      const int own = weight_.rank - 1 - d;
      sweeps_[d] = {-how.padding[own], how.stride[own], how.dilation[own]};
      is_pointwise_ &= how.padding[own] == 0 && how.stride[own] == 1;
    }
  }

  Planes images(const ConstView& view) const { return {view, weight_.size[kGroup], false}; }

  void forward(const Planes& out, const Planes& x, const ConstView* bias) const {
    const Staged image = stage_image(x, weight_);
    const Staged weight(weight_, image.size[kChannel],
                        weight_.pixels() == 1 || weight_.has_channels_last(), queue_);
    image.read();
    weight.read();
    Product product = convolution(out, image, weight, bias, sweeps_);
    multiply(product, queue_);
  }

  void backward(const View* of_input, const View* of_weight, const Planes& grad, const ConstView* x,
                const ConstView* bias) const {
    const Staged image = stage_image(grad, weight_.transposed());
    image.read();
    if (of_input != nullptr) input_gradient(images(*of_input), image, bias);
    if (of_weight != nullptr)
      weight_gradient({*of_weight, weight_.size[kGroup], true}, image, images(*x));
  }

 private:
  // Tiles take packs of channels, which must not straddle two taps.
  Staged stage_image(const Planes& image, const Planes& weight) const {
    const bool pads = has_tiles(image.first.dtype) && weight.pixels() > 1 &&
                      weight.size[kItem] > thin_for(weight);
    return {image, round_up(image.size[kChannel], pads ? pack_ : 1),
            image.has_channels_last() || (is_pointwise_ && image.has_packed_planes(pack_)), queue_};
  }

  // The rows are the pixels of `out`, the columns its channels, and the depth is an item of
  // `weight`.
  static Product convolution(const Planes& out, const Planes& image, const Planes& weight,
                             const ConstView* bias, const Sweeps& sweeps) {
    Product product;
    product.thin = thin_for(weight);
    product.batch.operands = {out.first, image.first, weight.first,
                              bias != nullptr ? Operand(*bias) : Operand()};
    product.footprint = footprint_of({}, {bias});
    for (const Planes* each : {&out, &image, &weight})
      product.footprint.push_back(each->touch(each == &out));
    const int64_t bias_stride = bias != nullptr ? bias->stride(0) : 0;
    product.batch.add({out.size[kGroup],
                       {out.stride[kGroup], image.stride[kGroup], weight.stride[kGroup],
                        out.size[kChannel] * bias_stride}});
    product.by[kByColumn].add(
        {{out.size[kChannel], {out.stride[kChannel], 0, weight.stride[kItem], bias_stride}}});
    product.by[kByDepth].add(
        {{weight.size[kChannel], {0, image.stride[kChannel], weight.stride[kChannel], 0}}});
    for (int d = 0; d < out.rank; ++d) {
      const auto [corner, step, tap_step] = sweeps[d];
      const int s = kSpace + d;
      IndexAxis places{{out.size[s], {out.stride[s], step * image.stride[s], 0, 0}}};
      IndexAxis taps{{weight.size[s], {0, tap_step * image.stride[s], weight.stride[s], 0}}};
      const int64_t sweep = (taps.extent - 1) * tap_step;
      if (corner + std::min<int64_t>(sweep, 0) < 0 ||
          corner + (places.extent - 1) * step + std::max<int64_t>(sweep, 0) >= image.size[s]) {
        const int own = product.image.rank++;
        places.move[own] = step;
        taps.move[own] = tap_step;
        product.image.corner[own] = corner;
        product.image.size[own] = image.size[s];
      }
      product.batch.advance({0, corner * image.stride[s], 0, 0});
      product.by[kByRow].add(places);
      product.by[kByDepth].add(taps);
    }
    product.by[kByRow].add({{out.size[kItem], {out.stride[kItem], image.stride[kItem], 0, 0}}});
    return product;
  }

  // The pixels that are congruent to `phase`, modulo the strides, all meet the same taps. For them
  // the gradient is a convolution. Nothing if they meet none.
  std::optional<Product> phase_of(int64_t phase, Planes out, const Planes& grad, Planes weight,
                                  const ConstView* bias) const {
    Sweeps sweeps{};
    for (int d = 0; d < out.rank; ++d) {
      const auto [corner, step, tap_step] = sweeps_[d];
      const int s = kSpace + d;
      const int64_t phases = std::min(step, out.size[s]);
      const int64_t pixel = std::exchange(phase, phase / phases) % phases;
      const int64_t period = step / std::gcd(step, tap_step);
      int64_t tap = 0;
      while (tap < weight.size[s] && (pixel - corner - tap * tap_step) % step != 0) ++tap;
      if (tap == weight.size[s]) return std::nullopt;
      const auto thin_out = [&](Planes& planes, int64_t first, int64_t every) {
        planes.first.address = planes.first.address_at(first * planes.stride[s]);
        planes.size[s] = ceil_div(planes.size[s] - first, every);
        planes.stride[s] *= every;
      };
      thin_out(out, pixel, step);
      thin_out(weight, tap, period);
      sweeps[d] = {(pixel - corner - tap * tap_step) / step, 1, -period * tap_step / step};
    }
    return convolution(out, grad, weight, bias, sweeps);
  }

  void input_gradient(const Planes& out, const Planes& grad, const ConstView* bias) const {
    const Planes turned = weight_.transposed();
    const bool suits =
        turned.pixels() == 1 ||
        (turned.size[kItem] > thin_for(turned) ? weight_ : turned).has_channels_last();
    const Staged weight(turned, grad.size[kChannel], suits, queue_);
    weight.read();
    int64_t phases = 1;
    for (int d = 0; d < out.rank; ++d) phases *= std::min(sweeps_[d].step, out.size[kSpace + d]);
    for (int64_t phase = 0; phase < phases; ++phase) {
      if (phase_of(phase, out, grad, weight, bias)) continue;
      start_from(bias, out);
      break;
    }
    bool continues = false;
    for (int64_t phase = 0; phase < phases; ++phase) {
      std::optional<Product> product = phase_of(phase, out, grad, weight, bias);
      if (!product) continue;
      product->footprint.push_back(out.touch(true));
      product->footprint.push_back(weight.touch(false));
      product->continues = std::exchange(continues, true);
      multiply(*product, queue_);
    }
  }

  void start_from(const ConstView* bias, const Planes& out) const {
    if (bias == nullptr) {
      const View view(out.first.at(), out.first.dtype, Layout(out.size, out.stride));
      return gpu::fill(plan_fill(view, Value{}), queue_);
    }
    Planes biases = out;
    biases.first = Operand(*bias);
    biases.stride = {bias->stride(0), out.size[kChannel] * bias->stride(0)};
    gpu::copy(plan_copy(biases.walk_to(out)), queue_);
  }

  // The forward product, in which the result and the weight have changed places.
  void weight_gradient(const Planes& out, Planes grad, const Planes& x) const {
    const Staged image = stage_image(x, weight_);
    const Staged result(out, image.size[kChannel], true, queue_);
    image.read();
    grad.size[kChannel] = out.size[kItem];
    Product product = convolution(grad, image, result, nullptr, sweeps_);
    product.exchange(kOfResult, kOfRight, kByRow, kByDepth);
    product.footprint = {};
    for (const Touch& touch : {result.touch(true), image.touch(false), grad.touch(false)})
      product.footprint.push_back(touch);
    multiply(product, queue_);
    result.write();
  }

  Planes weight_;
  Queue& queue_;
  int pack_;
  Sweeps sweeps_{};
  bool is_pointwise_ = weight_.pixels() == 1;
};

}  // namespace

void convolve(const View& out, const ConstView& x, const ConstView& weight, const ConstView* bias,
              const Convolution& how, Queue& queue) {
  const Convolver convolver(weight, how, queue);
  convolver.forward(convolver.images(out), convolver.images(x), bias);
}

void convolve_backward(const View* of_input, const View* of_weight, const ConstView& grad,
                       const ConstView* x, const ConstView& weight, const ConstView* bias,
                       const Convolution& how, Queue& queue) {
  const Convolver convolver(weight, how, queue);
  convolver.backward(of_input, of_weight, convolver.images(grad), x, bias);
}

}  // namespace strew::math
