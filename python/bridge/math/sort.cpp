// Sorting, selecting and searching.
#include "strew/detail/math/sort.h"

#include <ATen/native/BucketizationUtils.h>
#include <ATen/native/TensorCompare.h>

#include "math/terms.h"

namespace strew::bridge::vk {
namespace {

std::tuple<Tensor, Tensor> sort_like(Call& call, const Tensor& like, const Tensor& self,
                                     int64_t dim, bool descends) {
  const int axis = call.dim(dim, self);
  const Tensor& values = result_like(call, like);
  const Tensor& positions = call.result(like.sizes(), at::kLong, like.strides());
  at::assert_no_internal_overlap(values);
  at::assert_no_internal_overlap(positions);
  const Tensor x = values.is_alias_of(self) || positions.is_alias_of(self) ? self.clone() : self;
  math::sort(write(values), write(positions), read(x), axis, descends, call.stream());
  return {values, positions};
}

std::tuple<Tensor, Tensor> run_sort(Call& call, const Tensor& self, std::optional<bool> is_stable,
                                    int64_t dim, bool descends) {
  return sort_like(call, std::get<0>(at::meta::sort(self, is_stable, dim, descends)), self, dim,
                   descends);
}

std::tuple<Tensor, Tensor> run_topk(Call& call, const Tensor& self, int64_t k, int64_t dim,
                                    bool largest, bool is_sorted) {
  return sort_like(call, std::get<0>(at::meta::topk(self, k, dim, largest, is_sorted)), self, dim,
                   largest);
}

const Tensor& run_search(Call& call, const Tensor& sorted, const Tensor& self, bool gives_int32,
                         bool is_right, std::optional<std::string_view> side,
                         const OptionalTensor& sorter) {
  const at::ScalarType dtype = call.out_dtype().value_or(gives_int32 ? at::kInt : at::kLong);
  at::native::searchsorted_pre_check(sorted, self, at::detail::empty_meta({0}, dtype), gives_int32,
                                     is_right, side, sorter.value_or(Tensor()));
  const Tensor& out = call.result(self.sizes(), dtype);
  at::assert_no_internal_overlap(out);
  const at::ScalarType common = at::result_type(sorted, self);
  const Tensor rows = (is_given(sorter) ? sorted.gather(-1, *sorter) : sorted)
                          .to(common, false, out.is_alias_of(sorted));
  const Tensor values = self.to(common, false, out.is_alias_of(self));
  math::search(write(out), read(rows), read(values), side ? *side == "right" : is_right,
               call.stream());
  return out;
}

const Tensor& run_search_number(Call& call, const Tensor& sorted, const at::Scalar& self,
                                bool gives_int32, bool is_right,
                                std::optional<std::string_view> side,
                                const OptionalTensor& sorter) {
  return run_search(call, sorted, at::native::searchsorted_scalar_tensor(self, call.device()),
                    gives_int32, is_right, side, sorter);
}

const Tensor& run_bucketize(Call& call, const Tensor& self, const Tensor& boundaries,
                            bool gives_int32, bool is_right) {
  TORCH_CHECK(boundaries.dim() == 1, "boundaries tensor must be 1 dimension, but got dim(",
              boundaries.dim(), ")");
  return run_search(call, boundaries, self, gives_int32, is_right, {}, {});
}

const Tensor& run_bucketize_number(Call& call, const at::Scalar& self, const Tensor& boundaries,
                                   bool gives_int32, bool is_right) {
  return run_bucketize(call, at::native::searchsorted_scalar_tensor(self, call.device()),
                       boundaries, gives_int32, is_right);
}

const Rows sort_rows{
    row<run_sort>("sort.stable", kVk),
    row<run_sort, Form::Out>("sort.values_stable", kVk),
    row<run_topk>("topk", kVk),
    row<run_topk, Form::Out>("topk.values", kVk),
    row<run_search>("searchsorted.Tensor", kVk),
    row<run_search, Form::Out>("searchsorted.Tensor_out", kVk),
    row<run_search_number>("searchsorted.Scalar", kVk),
    row<run_bucketize>("bucketize.Tensor", kVk),
    row<run_bucketize, Form::Out>("bucketize.Tensor_out", kVk),
    row<run_bucketize_number>("bucketize.Scalar", kVk),
};

// PyTorch's front sorts if there are many elements to test against, and else calls this.
void compare_with_each(const Tensor& elements, const Tensor& tests, bool inverts,
                       const Tensor& out) {
  const Tensor found = elements.unsqueeze(-1).eq(tests.reshape(-1)).any(-1);
  map_into(out, inverts ? Op::LogicalNot : Op::Identity, Terms(found));
}

void serve_membership() { set_stub(at::native::isin_default_stub, compare_with_each); }

const Fronts membership{{"isin"}, serve_membership};

}  // namespace
}  // namespace strew::bridge::vk
