// PyTorch's cat, roll, flip and pads.
#include "strew/detail/join.h"

#include <ATen/ExpandUtils.h>

#include "aten/copy.h"

namespace strew::bridge {
namespace {

using at::MemoryFormat;

/// As `Tensor::suggest_memory_format`, for a tensor that need not exist.
MemoryFormat format_of(at::IntArrayRef shape, at::IntArrayRef strides) {
  if (shape.size() == 4 && c10::is_channels_last_strides_2d(shape, strides)) {
    return MemoryFormat::ChannelsLast;
  }
  return shape.size() == 5 && c10::is_channels_last_strides_3d(shape, strides)
             ? MemoryFormat::ChannelsLast3d
             : MemoryFormat::Contiguous;
}

/// None for row-major, as `Call::result` takes them.
std::vector<int64_t> strides_for(at::IntArrayRef shape, MemoryFormat format) {
  if (format == MemoryFormat::Contiguous) return {};
  return shape.size() == 4 ? c10::get_channels_last_strides_2d(shape)
                           : c10::get_channels_last_strides_3d(shape);
}

const Tensor& result_like(Call& call, const Tensor& x) {
  if (x.is_non_overlapping_and_dense()) return call.result(x.sizes(), x.scalar_type(), x.strides());
  return call.result(x.sizes(), x.scalar_type(), at::infer_dense_strides(x.sizes(), x.strides()));
}

const Tensor& result_in_format_of(Call& call, const Tensor& x, at::IntArrayRef shape) {
  return call.result(shape, x.scalar_type(), strides_for(shape, x.suggest_memory_format()));
}

const Tensor& run_cat(Call& call, const at::ITensorListRef& tensors, int64_t dim) {
  TORCH_CHECK_VALUE(!tensors.empty(), "torch.cat(): expected a non-empty list of Tensors");
  c10::SmallVector<const Tensor*, 8> parts;
  at::ScalarType dtype = tensors.front().scalar_type();
  MemoryFormat format = tensors.front().suggest_memory_format();
  for (const Tensor& tensor : tensors) {
    if (tensor.dim() == 0) call.reject(Reason::Shape, "a tensor of rank 0 cannot be concatenated");
    call.check_no_overlap(tensor);
    dtype = c10::promoteTypes(dtype, tensor.scalar_type());
    if (format != MemoryFormat::Contiguous && tensor.suggest_memory_format() != format) {
      format = MemoryFormat::Contiguous;
    }
    // A tensor of shape [0] joins any shape.
    if (tensor.dim() > 1 || tensor.numel() > 0) parts.push_back(&tensor);
  }
  const int axis = parts.empty() ? 0 : call.dim(dim, *parts[0]);
  at::DimVector shape(parts.empty() ? tensors.front().sizes() : parts[0]->sizes());
  shape[axis] = 0;
  for (const Tensor* part : parts) {
    const at::IntArrayRef sizes = part->sizes();
    bool fits = sizes.size() == shape.size();
    for (int d = 0; fits && d < std::ssize(shape); ++d) fits = d == axis || sizes[d] == shape[d];
    if (!fits || __builtin_add_overflow(shape[axis], sizes[axis], &shape[axis])) {
      call.reject(Reason::Shape, "Sizes of tensors must match except in dimension ", axis,
                  ", but there are ", parts[0]->sizes(), " and ", sizes);
    }
  }
  const at::ScalarType given = call.out_dtype().value_or(dtype);
  TORCH_CHECK_TYPE(c10::canCast(dtype, given),
                   "torch.cat(): input types can't be cast to the desired output type ", given);
  const Tensor& out = call.result(shape, given, strides_for(shape, format));
  for (const Tensor* part : parts) {
    if (!casts_alike(out, *part)) call.reject(Reason::ForeignDType, "strew lacks that cast");
  }
  const View target = write(out);
  const auto part_at = [&](size_t i) {
    return out.is_cpu() ? read(*parts[i]) : call.read_here(*parts[i]);
  };
  detail::concatenate(target, parts.size(), std::cref(part_at), axis, call.stream());
  return out;
}

const Tensor& run_flip(Call& call, const Tensor& self, at::IntArrayRef dims) {
  const ConstView x = read(self);
  at::DimVector strides(self.strides());
  c10::SmallVector<int, 4> seen;
  int64_t first = 0;
  for (const int64_t dim : dims) {
    const int d = call.dim(dim, self);
    if (std::ranges::count(seen, d) != 0) {
      call.reject(Reason::Shape, "dim ", d, " appears multiple times in the list of dims");
    }
    seen.push_back(d);
    if (x.count() <= 1) continue;
    first += (x.size(d) - 1) * strides[d];
    strides[d] = -strides[d];
  }
  const Tensor& out = result_like(call, self);
  copy(write(out),
       {static_cast<const std::byte*>(x.data()) + first * self.element_size(), x.dtype(),
        Layout(x.shape(), ints_of(strides)), x.device(), x.is_conjugate()},
       call.stream());
  return out;
}

/// Except on CUDA, PyTorch rolls along one dimension after another, by a `cat` of two slices.
std::vector<int64_t> rolled_strides(const Tensor& self,
                                    std::span<const std::array<int64_t, 2>> by) {
  std::vector<int64_t> strides;
  if (self.is_cuda()) return strides;
  at::IntArrayRef input = self.strides();
  for (const auto [dim, shift] : by) {
    const auto format_of_slice = [&, dim = dim](int64_t length) {
      at::DimVector shape(self.sizes());
      shape[dim] = length;
      return format_of(shape, input);
    };
    const MemoryFormat format = format_of_slice(shift);
    if (format == MemoryFormat::Contiguous || format != format_of_slice(self.size(dim) - shift)) {
      return {};
    }
    input = strides = strides_for(self.sizes(), format);
  }
  return strides;
}

Tensor run_roll(Call& call, const Tensor& self, at::IntArrayRef shifts, at::IntArrayRef dims) {
  if (shifts.empty() || shifts.size() != std::max<size_t>(dims.size(), 1)) {
    call.reject(Reason::Shape, "shifts is ", shifts, " and dims is ", dims, "; they must align");
  }
  if (dims.empty()) return run_roll(call, self.reshape(-1), shifts, {0}).view(self.sizes());
  if (self.numel() == 0)
    return self.is_cuda() ? call.result(self.sizes(), self.scalar_type()) : result_like(call, self);
  if (self.dim() == 0)
    call.reject(Reason::Dimension, "a tensor of rank 0 has no dimension to roll");
  at::DimVector before(self.dim(), 0);
  c10::SmallVector<std::array<int64_t, 2>, 4> by;
  for (size_t i = 0; i < dims.size(); ++i) {
    const int d = call.dim(dims[i], self);
    by.push_back({d, (shifts[i] % self.size(d) + self.size(d)) % self.size(d)});
    before[d] = (before[d] + by.back()[1]) % self.size(d);
  }
  // Each rolled dimension doubles the boxes, so a pass takes only a few.
  constexpr int kDimsInAPass = 4;
  Tensor rolled = self;
  for (int d = 0; rolled.is_same(self) || d < self.dim();) {
    at::DimVector some(self.dim(), 0);
    for (int taken = 0; d < self.dim() && (taken < kDimsInAPass || before[d] == 0); ++d) {
      taken += (some[d] = before[d]) != 0 ? 1 : 0;
    }
    Tensor out = call.empty(self.sizes(), self.scalar_type(), rolled_strides(self, by));
    pad(write(out), read(rolled), ints_of(some), {PadMode::Wrap}, call.stream());
    rolled = std::move(out);
  }
  return rolled;
}

/// PyTorch's list gives what comes before and after each dimension, from the last one backwards.
struct Padding {
  Padding(const Call& call, const Tensor& self, at::IntArrayRef widths)
      : shape(self.sizes()), before(self.dim(), 0) {
    if (widths.size() % 2 != 0 || widths.size() > 2 * shape.size()) {
      call.reject(Reason::Shape, "the padding is ", widths, "; it must have two widths for each ",
                  "of at most ", shape.size(), " dimensions");
    }
    for (size_t i = 0; i < widths.size(); ++i) {
      const size_t d = shape.size() - 1 - i / 2;
      if (i % 2 == 0) before[d] = widths[i];
      if (__builtin_add_overflow(shape[d], widths[i], &shape[d])) {
        call.reject(Reason::Shape, "the padding ", widths, " overflows");
      }
    }
  }

  at::DimVector shape;
  at::DimVector before;
};

Tensor run_constant_pad(Call& call, const Tensor& self, at::IntArrayRef widths,
                        const at::Scalar& value) {
  if (is_opaque(self)) {  // PyTorch converts the value, and its bits then pad as an integer's.
    constexpr std::array kIntegers{at::kChar, at::kShort, at::kInt, at::kLong};
    const at::ScalarType bits = kIntegers.at(std::countr_zero(self.itemsize()));
    const Tensor element = self.new_empty({}, self.options().device(at::kCPU)).fill_(value);
    return run_constant_pad(call, self.view(bits), widths, element.view(bits).item())
        .view(self.scalar_type());
  }
  const Padding padding(call, self, widths);
  Tensor cropped = self;
  for (size_t i = 0; i < widths.size(); ++i) {
    const int64_t d = self.dim() - 1 - static_cast<int64_t>(i / 2);
    if (widths[i] >= 0) continue;
    if (widths[i] < -cropped.size(d)) {
      call.reject(Reason::Unsupported, "the padding ", widths, " crops more than there is");
    }
    cropped = cropped.narrow(d, i % 2 == 0 ? -widths[i] : 0, cropped.size(d) + widths[i]);
  }
  const bool adds = std::ranges::any_of(widths, [](int64_t width) { return width > 0; });
  const Tensor& out =
      adds ? result_in_format_of(call, self, padding.shape) : result_like(call, cropped);
  pad(write(out), read(self), ints_of(padding.before),
      {.value = adds ? element_of(self, value) : 0}, call.stream());
  return out;
}

/// Of the last `dims` dimensions of a tensor with channels, and perhaps a batch.
Padding edge_padding(const Call& call, const Tensor& self, at::IntArrayRef widths, int64_t dims) {
  const int64_t leading = self.dim() - dims;
  if (std::ssize(widths) != 2 * dims || leading < 1 || leading > 2 ||
      std::ranges::count(self.sizes().slice(leading - 1), 0) != 0) {
    call.reject(Reason::Shape, "self is ", self.sizes(), " and the padding is ", widths,
                "; there must be ", 2 * dims, " widths, and ", dims + 1,
                " dimensions that are not empty after any batch");
  }
  Padding padding(call, self, widths);
  if (std::ranges::min(at::IntArrayRef(padding.shape).slice(leading)) < 1) {
    call.reject(Reason::Unsupported, "the padding ", widths, " leaves nothing of ", self.sizes());
  }
  if (self.scalar_type() == at::kBool) call.reject(Reason::DType, "PyTorch pads no Bool this way");
  return padding;
}

/// PyTorch's CUDA kernels for these pads know no other format than row-major.
const Tensor& edge_result(Call& call, const Tensor& self, at::IntArrayRef shape) {
  return self.is_cuda() ? call.result(shape, self.scalar_type())
                        : result_in_format_of(call, self, shape);
}

template <PadMode kMode, int kDims>
const Tensor& run_pad(Call& call, const Tensor& self, at::IntArrayRef widths) {
  const Padding padding = edge_padding(call, self, widths, kDims);
  const Tensor& out = edge_result(call, self, padding.shape);
  const View target = write(out);
  pad(target, read(self), ints_of(padding.before), {kMode}, call.stream());
  return out;
}

template <PadMode kMode, int kDims>
const Tensor& run_pad_backward(Call& call, const Tensor& grad, const Tensor& self,
                               at::IntArrayRef widths) {
  const Padding padding = edge_padding(call, self, widths, kDims);
  call.check_same_dtype("grad_output", grad, "self", self);
  if (grad.sizes() != at::IntArrayRef(padding.shape)) {
    call.reject(Reason::Shape, "grad_output is ", grad.sizes(), "; it must be ", padding.shape);
  }
  if (!self.is_floating_point() && !self.is_complex()) {
    call.reject(Reason::DType, self.scalar_type(), " has no gradient");
  }
  const Tensor& out = edge_result(call, self, self.sizes());
  const View target = write(out);
  detail::pad_backward(target, read(grad), ints_of(padding.before), kMode, call.stream());
  return out;
}

constexpr PadMode kReflect = PadMode::Reflect;
constexpr PadMode kReplicate = PadMode::Replicate;

const Rows join_rows{
    // `stack` and its kin call these.
    row<run_cat>("cat", kEveryDevice, {Reason::Devices}),
    row<run_cat, Form::Out>("cat.out", kEveryDevice, {Reason::Devices}),
    row<run_flip>("flip", kEveryDevice),
    row<run_roll>("roll", kEveryDevice),
    row<run_constant_pad>("constant_pad_nd", kEveryDevice),
    row<run_pad<kReflect, 1>>("reflection_pad1d", kEveryDevice),
    row<run_pad<kReflect, 2>>("reflection_pad2d", kEveryDevice),
    row<run_pad<kReflect, 3>>("reflection_pad3d", kEveryDevice),
    row<run_pad<kReplicate, 1>>("replication_pad1d", kEveryDevice),
    row<run_pad<kReplicate, 2>>("replication_pad2d", kEveryDevice),
    row<run_pad<kReplicate, 3>>("replication_pad3d", kEveryDevice),
    // On the CPU, finding each element's repeats is slower than PyTorch's kernel.
    row<run_pad_backward<kReflect, 1>>("reflection_pad1d_backward", kGpus),
    row<run_pad_backward<kReflect, 2>>("reflection_pad2d_backward", kGpus),
    row<run_pad_backward<kReflect, 3>>("reflection_pad3d_backward", kGpus),
    row<run_pad_backward<kReplicate, 1>>("replication_pad1d_backward", kGpus),
    row<run_pad_backward<kReplicate, 2>>("replication_pad2d_backward", kGpus),
    row<run_pad_backward<kReplicate, 3>>("replication_pad3d_backward", kGpus),
};

}  // namespace
}  // namespace strew::bridge
