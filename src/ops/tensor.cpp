#include "strew/tensor.h"

#include <numeric>
#include <utility>
#include <vector>

#include "core/arithmetic.h"
#include "ops/checks.h"

namespace strew {
namespace {

// A layout being edited.
struct Dims {
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;

  Dims() = default;
  explicit Dims(const Layout& layout)
      : shape(layout.shape().begin(), layout.shape().end()),
        strides(layout.strides().begin(), layout.strides().end()) {}

  void insert(size_t dim, int64_t size, int64_t stride) {
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(dim), size);
    strides.insert(strides.begin() + static_cast<ptrdiff_t>(dim), stride);
  }
  void append(int64_t size, int64_t stride) { insert(shape.size(), size, stride); }
  Layout layout() const { return {shape, strides}; }
};

// Unlike an operator, a view cannot pretend that rank 0 has a dimension.
int existing_dim(const char* op, int dim, const Layout& layout) {
  if (layout.rank() == 0) fail<ShapeError>("{}: a tensor of rank 0 has no dim {}", op, dim);
  return wrap_dim(op, dim, layout.rank());
}

std::vector<int64_t> infer_shape(Ints shape, const Layout& from) {
  std::vector<int64_t> extents(shape.begin(), shape.end());
  const auto unknown = std::ranges::find(extents, -1);
  if (unknown != extents.end()) *unknown = 1;
  const int64_t known = Layout(extents).count();
  if (unknown == extents.end() ? known != from.count() : known == 0 || from.count() % known != 0) {
    fail<ShapeError>("reshape: shape {} does not match the {} elements of {}", shape, from.count(),
                     from.shape());
  }
  if (unknown != extents.end()) *unknown = from.count() / known;
  return extents;
}

Tensor copy_of(const Tensor& x, DType dtype, Device device, const std::optional<Stream>& stream) {
  Tensor result = Tensor::allocate(x.shape(), dtype, device);
  copy(result, x, stream.value_or(Stream(device == Device::cpu() ? x.device() : device)));
  return result;
}

}  // namespace

Tensor::Tensor(const View& view, std::shared_ptr<void> storage, int64_t capacity, int64_t offset)
    : View(view), storage_(std::move(storage)), capacity_(capacity), offset_(offset) {}

Tensor Tensor::allocate(Ints shape, DType dtype, Device device) {
  const Layout layout(shape);
  const int64_t bytes = layout.count() * size_of(dtype);
  auto storage = runtime_of(device).create_storage(device, std::max<int64_t>(bytes, 1));
  if (storage == nullptr) {
    fail<MemoryError>("out of memory on {}: no room for {} {}, which takes {} bytes", device, dtype,
                      shape, bytes);
  }
  const View view(storage.get(), dtype, layout, device);
  return {view, std::move(storage), layout.count(), 0};
}

Tensor Tensor::with(const Layout& layout, int64_t offset) const {
  void* first = Operand(storage_.get(), dtype()).at(layout.empty() ? 0 : offset);
  return {View(first, dtype(), layout, device(), is_conjugate()), storage_, capacity_, offset};
}

Tensor Tensor::as_strided(Ints shape, Ints strides, std::optional<int64_t> offset) const {
  const Layout layout(shape, strides);
  const int64_t first = offset.value_or(offset_);
  if (first < -layout.lowest_offset() ||
      (!layout.empty() && first >= capacity_ - layout.highest_offset())) {
    fail<ShapeError>(
        "as_strided: shape {} with strides {} at offset {} leaves the storage of {} elements",
        shape, strides, first, capacity_);
  }
  return with(layout, first);
}

Tensor Tensor::permute(Ints dims) const {
  Dims result;
  uint64_t seen = 0;
  for (const int64_t dim : dims) {
    const int d = wrap_dim("permute", dim, rank());
    if (d == rank() || ((seen >> d) & 1U) != 0) break;
    seen |= uint64_t{1} << d;
    result.append(size(d), stride(d));
  }
  if (std::ssize(result.shape) != rank() || std::ssize(dims) != rank()) {
    fail<ShapeError>("permute: dims {} must name each of the {} dimensions once", dims, rank());
  }
  return with(result.layout(), offset_);
}

Tensor Tensor::slice(int dim, std::optional<int64_t> start, std::optional<int64_t> stop,
                     int64_t step) const {
  const int d = existing_dim("slice", dim, *this);
  if (step == 0) fail<ValueError>("slice: step must not be 0");
  const bool forward = step > 0;
  const int64_t low = forward ? 0 : -1;
  const int64_t high = low + size(d);
  const auto clamp = [&](int64_t i) { return std::clamp(i < 0 ? i + size(d) : i, low, high); };
  const int64_t first = start ? clamp(*start) : (forward ? low : high);
  const int64_t last = stop ? clamp(*stop) : (forward ? high : low);
  const int64_t distance = std::max<int64_t>(forward ? last - first : first - last, 0);

  Dims result(*this);
  result.shape[d] = ceil_div(distance, forward ? step : -std::max(step, -INT64_MAX));
  if (empty() || result.shape[d] == 0) return with(result.layout(), offset_);
  if (result.shape[d] > 1) result.strides[d] *= step;
  return with(result.layout(), offset_ + first * stride(d));
}

Tensor Tensor::select(int dim, int64_t index) const {
  const int d = existing_dim("select", dim, *this);
  if (index < -size(d) || index >= size(d)) throw IndexError("select", d, index, 0, size(d));
  const int64_t first = index < 0 ? index + size(d) : index;
  return slice(d, first, first + 1).squeeze(d);
}

Tensor Tensor::expand(Ints shape) const {
  const auto added = static_cast<int>(std::ssize(shape) - rank());
  Dims result;
  for (int d = -added; added >= 0 && d < rank(); ++d) {
    const int64_t wanted = shape[d + added];
    if (d >= 0 && (wanted == -1 || wanted == size(d))) {
      result.append(size(d), stride(d));
    } else if (d < 0 || size(d) == 1) {
      result.append(wanted, 0);
    }
  }
  if (added < 0 || result.shape.size() != shape.size()) {
    fail<ShapeError>("expand: {} cannot become {}; only dimensions of size 1 can be repeated",
                     this->shape(), shape);
  }
  return with(result.layout(), offset_);
}

Tensor Tensor::squeeze(std::optional<int> dim) const {
  const int only = dim ? wrap_dim("squeeze", *dim, rank()) : -1;
  Dims result;
  for (int d = 0; d < rank(); ++d) {
    if (size(d) != 1 || (dim && d != only)) result.append(size(d), stride(d));
  }
  return with(result.layout(), offset_);
}

Tensor Tensor::unsqueeze(int dim) const {
  Dims result(*this);
  result.insert(wrap_dim("unsqueeze", dim, rank() + 1), 1, 1);
  return with(result.layout(), offset_);
}

Tensor Tensor::reshape(Ints shape) const {
  const std::vector<int64_t> extents = infer_shape(shape, *this);
  if (is_contiguous()) return with(Layout(extents), offset_);

  // Merged axes cannot be merged further, so each new dimension must divide one of them.
  Walk old = walk_of(*this, *this);
  Axis* axis = old.axes.begin();
  Dims result;
  for (size_t d = extents.size(); d-- > 0;) {
    const int64_t extent = extents[d];
    if (extent > 1 && axis->extent == 1) ++axis;
    if (axis->extent % extent != 0) {
      fail<ShapeError>("reshape: {} with strides {} has no view as {}; call contiguous first",
                       this->shape(), strides(), shape);
    }
    result.insert(0, extent, axis->stride[0]);
    *axis = {axis->extent / extent, {axis->stride[0] * extent}};
  }
  return with(result.layout(), offset_);
}

Tensor Tensor::conj() const {
  const View view(data(), dtype(), layout(), device(), is_complex(dtype()) && !is_conjugate());
  return {view, storage_, capacity_, offset_};
}

Tensor Tensor::contiguous(const std::optional<Stream>& stream) const {
  return is_contiguous() && !is_conjugate() ? *this : copy_of(*this, dtype(), device(), stream);
}

Tensor Tensor::to(DType dtype, const std::optional<Stream>& stream) const {
  return dtype == this->dtype() ? *this : copy_of(*this, dtype, device(), stream);
}

Tensor Tensor::to(Device device, const std::optional<Stream>& stream) const {
  return device == this->device() ? *this : copy_of(*this, dtype(), device, stream);
}

}  // namespace strew
