// PyTorch's x[i] and x[i] = v, and the other operators whose indices wrap.
#include <ATen/ExpandUtils.h>
#include <ATen/TensorGeometry.h>
#include <ATen/TensorUtils.h>
#include <c10/util/strides.h>

#include "aten/copy.h"
#include "aten/mask.h"
#include "strew/detail/indexing.h"

namespace strew::bridge {
namespace {

bool is_mask(const Tensor& index) { return index.scalar_type() == at::kBool; }

/// PyTorch's list of indices, each with the first dimension that it indexes.
struct GivenIndices {
  GivenIndices(const Call& call, const Tensor& self, const OptionalTensors& list) {
    for (const auto& item : list) {
      if (!item.get().isTensor() || !item.get().toTensor().defined()) {
        ++dims;
        continue;
      }
      const Tensor& index = item.get().toTensor();
      check(call, index);
      found.push_back({&index, dims});
      dims += is_mask(index) ? index.dim() : 1;
    }
    if (found.empty()) call.reject(Reason::Unsupported, "no subscript is a tensor");
    if (dims > self.dim()) {
      call.reject(Reason::Dimension, "too many indices for tensor of dimension ", self.dim());
    }
    for (const auto& [index, dim] : found) {
      if (!is_mask(*index) || index->sizes() == self.sizes().slice(dim, index->dim())) continue;
      call.reject(Reason::Dimension, "The shape of the mask ", index->sizes(),
                  " does not match the shape of the indexed tensor ", self.sizes(), " at index ",
                  dim);
    }
  }

  static void check(const Call& call, const Tensor& index) {
    const at::ScalarType dtype = index.scalar_type();
    if (dtype == at::kByte || (is_mask(index) && index.dim() == 0)) {
      call.reject(Reason::Unsupported, "strew takes no mask of uint8 or of rank 0");
    }
    if (!has_index_dtype(index) && !is_mask(index)) {
      call.reject(Reason::IndexDType, "an index is ", dtype, "; it must be Long, Int or Bool");
    }
  }

  /// The one index, if it is a mask on the call's device.
  const Tensor* sole_mask(const Call& call) const {
    const Tensor* index = found[0].first;
    return found.size() == 1 && is_mask(*index) && index->device() == call.device() ? index
                                                                                    : nullptr;
  }

  c10::SmallVector<std::pair<const Tensor*, int64_t>, 4> found;
  /// How many they cover, with the whole ones among them.
  int64_t dims = 0;
};

/// The library's subscripts: on the call's device, and with each mask as its coordinates.
class IndexViews {
 public:
  IndexViews(Call& call, const char* op, const Tensor& self, const GivenIndices& given) : op_(op) {
    for (const auto& [index, dim] : given.found) {
      while (std::ssize(views_) < dim) views_.emplace_back(std::nullopt);
      if (!is_mask(*index)) {
        views_.emplace_back(call.read_uploaded(*index));
        continue;
      }
      const Tensor& found = held_.emplace_back(index->nonzero().to(call.device()));
      for (int64_t d = 0; d < found.size(1); ++d) {
        views_.emplace_back(ConstView(found.const_data_ptr<int64_t>() + d * found.stride(1),
                                      DType::Int64, {{found.size(0)}, {found.stride(0)}},
                                      device_of(call.device())));
      }
    }
    try {
      selection_.emplace(subscripts(), layout_of(self));
    } catch (const ShapeError& error) {
      throw Rejection(Reason::Dimension, error.what());
    }
    for (int64_t d = 0; d < std::ssize(views_) && !selection_->entries.empty(); ++d) {
      if (!views_[d] || self.size(d) != 0) continue;
      constexpr const char* kWords = "index is out of bounds for dimension with size 0";
      TORCH_CHECK_INDEX(!self.is_cuda(), op, ": ", kWords);  // PyTorch's own sum would assert.
      call.reject(Reason::Dimension, kWords);
    }
  }

  detail::Subscripts subscripts() const { return {op_, {views_.data(), views_.size()}}; }
  at::IntArrayRef shape() const { return sizes_of(selection_->layout.shape()); }

  /// PyTorch orders a result's dimensions as `self` does its own, and then as each index does.
  /// None means row-major.
  at::DimVector result_strides(const Tensor& self) const {
    if (views_.size() == 1 && self.is_contiguous() && views_[0]->is_contiguous() &&
        !shape().empty() && std::ranges::min(shape()) > 1)
      return {};
    c10::SmallVector<at::DimVector, 3> operands(1);
    for (int64_t d = 0; d < self.dim(); ++d) {
      if (d >= std::ssize(views_) || !views_[d]) operands[0].push_back(self.stride(d));
    }
    operands[0].insert(operands[0].begin() + selection_->first, selection_->entries.rank(), 0);
    at::DimVector lifted(shape());
    for (int d = 0; d < std::ssize(lifted); ++d) {
      if (!selection_->is_indexed(d)) lifted[d] = 1;
    }
    for (const std::optional<ConstView>& index : views_) {
      if (index) operands.push_back(lifted_strides(*index, lifted));
    }
    const std::span indices = std::span(operands.data(), operands.size()).subspan(1);
    // Its CUDA kernel needs them all alike, and otherwise gets them row-major.
    const bool differ =
        self.is_cuda() && std::ranges::count(indices, indices[0]) < std::ssize(indices);
    for (at::DimVector& strides : indices) {
      if (differ && !at::geometry_is_contiguous(lifted, strides))
        strides = c10::contiguous_strides(lifted);
      for (int d = 0; d < std::ssize(lifted); ++d) {
        if (lifted[d] != shape()[d]) strides[d] = 0;
      }
    }
    return strides_ordered_like(shape(), operands);
  }

 private:
  at::DimVector lifted_strides(const ConstView& index, const at::DimVector& lifted) const {
    const at::IntArrayRef entries = sizes_of(selection_->entries.shape());
    at::DimVector strides = at::inferExpandGeometry_dimvector(sizes_of(index.shape()),
                                                              sizes_of(index.strides()), entries)
                                .strides;
    if (index.dtype() == DType::Int32) {  // PyTorch would have copied it by now, as int64.
      const std::vector<int64_t> dense = at::infer_dense_strides(entries, strides);
      strides.assign(dense.begin(), dense.end());
    }
    return *at::detail::computeStride(entries, strides, lifted);
  }

  const char* op_;
  c10::SmallVector<Tensor, 1> held_;
  c10::SmallVector<std::optional<ConstView>, 4> views_;
  std::optional<detail::Selection> selection_;
};

const Tensor& run_index(Call& call, const Tensor& self, const OptionalTensors& indices) {
  const GivenIndices given(call, self, indices);
  if (const Tensor* mask = given.sole_mask(call); mask != nullptr && mask->dim() == self.dim()) {
    return run_masked_select(call, self, *mask);
  }
  const IndexViews views(call, "index", self, given);
  const Tensor& out = call.result(views.shape(), self.scalar_type(), views.result_strides(self));
  const View target = write(out);
  detail::take(target, read(self), views.subscripts(), call.stream());
  return out;
}

/// Accumulation is repeatable even if nobody asks, as it is in PyTorch on a GPU.
ScatterOptions put_options(bool accumulate) {
  return {.reduce = accumulate ? Reduce::Sum : Reduce::Set,
          .deterministic = accumulate || is_deterministic()};
}

void run_index_put(Call& call, const Tensor& self, const OptionalTensors& indices,
                   const Tensor& values, bool accumulate, bool /*unsafe*/) {
  const GivenIndices given(call, self, indices);
  if (const Tensor* mask = given.sole_mask(call);
      mask != nullptr && !accumulate && values.numel() == 1) {
    at::DimVector shape(mask->sizes());
    shape.resize(self.dim() - given.found[0].second, 1);
    return run_masked_fill_from(call, self, shape == mask->sizes() ? *mask : mask->view(shape),
                                values.dim() == 0 ? values : values.squeeze());
  }
  call.check_not_expanded(self);
  call.check_same_dtype("self", self, "values", values);
  call.check_no_overlap(values);
  for (const auto& [index, dim] : given.found) call.check_no_overlap(*index);
  const View target = write(self);
  const IndexViews views(call, "index_put_", self, given);
  // An upload would wait.
  if (values.dim() == 0 && values.device() != self.device() && !is_opaque(values)) {
    return detail::put(target, views.subscripts(), nullptr, scalar_of(values.item()),
                       put_options(accumulate), call.stream());
  }
  const ConstView src = call.read_here(values);
  detail::put(target, views.subscripts(), &src, 0, put_options(accumulate), call.stream());
}

/// For the operators that take only int64.
std::optional<ConstView> read_long(Call& call, const Tensor& index, Reason otherwise) {
  if (index.scalar_type() != at::kLong) {
    call.reject(otherwise, "index is ", index.scalar_type(), "; it must be Long");
  }
  call.check_no_overlap(index);
  return call.read_here(index);
}

/// A GPU would find that out only later.
void check_has_elements(const Call& call, const Tensor& self, const Tensor& index) {
  if (self.numel() > 0 || index.numel() == 0) return;
  call.reject(Reason::Dimension, "every index is out of bounds for an empty tensor");
}

const Tensor& run_take(Call& call, const Tensor& self, const Tensor& index) {
  // An `out` that PyTorch resizes follows the index, and a new result is row-major.
  const at::DimVector strides =
      call.out_dtype() && !index.is_contiguous()
          ? strides_ordered_like(index.sizes(), {at::DimVector(index.strides())})
          : at::DimVector();
  const Tensor& out = call.result(index.sizes(), self.scalar_type(), strides);
  const View target = write(out);
  const auto positions = read_long(call, index, Reason::WrongDType);
  check_has_elements(call, self, index);
  detail::take(target, read(self), {"take", {&positions, 1}, true}, call.stream());
  return out;
}

void run_put(Call& call, const Tensor& self, const Tensor& index, const Tensor& source,
             bool accumulate) {
  const View target = write(self);
  const auto positions = read_long(call, index, Reason::WrongDType);
  call.check_same_dtype("self", self, "source", source);
  if (source.numel() != index.numel()) {
    call.reject(Reason::Dimension, "source is ", source.sizes(), " and index is ", index.sizes(),
                "; they must have as many elements");
  }
  call.check_no_overlap(source);
  check_has_elements(call, self, index);
  const Tensor shaped = source.reshape(index.sizes());
  const ConstView src = call.read_here(shaped);
  detail::put(target, {"put_", {&positions, 1}, true}, &src, 0, put_options(accumulate),
              call.stream());
}

/// `number` is the value if `src` is null.
void fill_slices(Call& call, const Tensor& self, int64_t dim, const Tensor& index,
                 const Tensor* src, const Scalar& number) {
  call.check_not_expanded(self);
  if (self.is_cpu() && self.numel() == 0) {
    call.reject(Reason::Shape, "PyTorch's error for an empty tensor depends on its storage");
  }
  const View target = write(self);
  const auto list = read_long(call, index, Reason::IndexDType);
  c10::SmallVector<std::optional<ConstView>, 4> indices(call.dim(dim, self));
  indices.push_back(list);
  if (index.dim() > 1) {
    call.reject(Reason::Shape, "index is ", index.sizes(), "; its rank must be 0 or 1");
  }
  const auto value = src != nullptr ? std::optional(read(*src)) : std::nullopt;
  detail::put(target, {"index_fill_", {indices.data(), indices.size()}, self.dim() == 0},
              value ? &*value : nullptr, number, {}, call.stream());
}

void run_index_fill(Call& call, const Tensor& self, int64_t dim, const Tensor& index,
                    const at::Scalar& value) {
  if (value.isComplex() && !self.is_complex()) {
    call.reject(Reason::Value, "the value is complex, but self is ", self.scalar_type());
  }
  fill_slices(call, self, dim, index, nullptr, element_of(self, value));
}

void run_index_fill_from(Call& call, const Tensor& self, int64_t dim, const Tensor& index,
                         const Tensor& value) {
  check_fill_value(call, value);
  is_element_of(self, value) ? fill_slices(call, self, dim, index, &value, 0)
                             : run_index_fill(call, self, dim, index, value.item());
}

const Rows subscript_rows{
    row<run_index>("index.Tensor", kEveryDevice, kUploads),
    row<run_index, Form::Out>("index.Tensor_out", kEveryDevice, kUploads),
    // Every form of index_put calls this one.
    row<run_index_put, Form::InPlace>("_index_put_impl_", kEveryDevice, kUploads),
    row<run_take>("take", kEveryDevice, kUploads),
    row<run_take, Form::Out>("take.out", kEveryDevice, kUploads),
    row<run_put, Form::InPlace>("put_", kEveryDevice, kUploads),
    row<run_index_fill, Form::InPlace>("index_fill_.int_Scalar", kEveryDevice, kUploads),
    row<run_index_fill_from, Form::InPlace>("index_fill_.int_Tensor", kEveryDevice, kUploads),
};

}  // namespace
}  // namespace strew::bridge
