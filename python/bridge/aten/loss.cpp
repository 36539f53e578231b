// PyTorch's nll_loss, both ways. It views any spatial dimensions as two.
#include "strew/loss.h"

#include "table/table.h"

namespace strew::bridge {
namespace {

/// What the two passes share. `kRank` is that of a batch; one of rank 2 may also be a lone row.
template <int kRank>
struct Likelihood {
  Likelihood(const Call& call, const Tensor& self, const Tensor& target,
             const OptionalTensor& weight, int64_t reduction, int64_t ignored)
      : dim(self.dim() == 1 ? 0 : 1), options{.ignored = ignored} {
    const bool is_row = kRank == 2 && self.dim() == 1;
    const bool is_byte = kRank == 2 && target.scalar_type() == at::kByte;
    if ((self.dim() != kRank && !is_row) || target.dim() != self.dim() - 1 ||
        (is_given(weight) && weight->dim() != 1) ||
        (target.scalar_type() != at::kLong && !is_byte) || reduction < 0 || reduction > 2) {
      call.reject(Reason::Unsupported,
                  "strew takes a Long target of one dimension fewer, and a list of weights");
    }
    options.reduction = static_cast<LossReduction>(reduction);
    // PyTorch gives even a lone loss its total weight.
    if (is_row && options.reduction == LossReduction::None) options.reduction = LossReduction::Sum;
    // On CUDA the mean of a lone ignored label is 0, as its sum is.
    if (is_row && self.is_cuda() && options.reduction == LossReduction::Mean) {
      if (is_given(weight)) call.reject(Reason::Unsupported, "strew weighs only a batch here");
      options.reduction = LossReduction::Sum;
    }
    if (is_given(weight)) {
      call.check_same_dtype("self", self, "weight", *weight);
      options.weights = read(*weight);
    }
    labels = is_byte ? target.to(at::kInt) : target;
  }

  int dim;
  LossOptions options;
  Tensor labels;
};

template <int kRank>
std::tuple<Tensor, Tensor> run_loss(Call& call, const Tensor& self, const Tensor& target,
                                    const OptionalTensor& weight, int64_t reduction,
                                    int64_t ignored) {
  const Likelihood<kRank> loss(call, self, target, weight, reduction, ignored);
  const bool reduces = loss.options.reduction != LossReduction::None;
  const Tensor& out = call.result(reduces ? at::IntArrayRef() : target.sizes(), self.scalar_type());
  const Tensor& total = call.result({}, self.scalar_type());
  nll_loss(write(out), write(total), read(self), loss.dim, read(loss.labels), loss.options,
           call.stream());
  return {out, total};
}

template <int kRank>
const Tensor& run_loss_backward(Call& call, const Tensor& grad, const Tensor& self,
                                const Tensor& target, const OptionalTensor& weight,
                                int64_t reduction, int64_t ignored, const Tensor& total) {
  const Likelihood<kRank> loss(call, self, target, weight, reduction, ignored);
  call.check_same_dtype("self", self, "grad_output", grad);
  call.check_same_dtype("self", self, "total_weight", total);
  if (total.dim() != 0 || (loss.options.reduction != LossReduction::None && grad.dim() != 0)) {
    call.reject(Reason::Unsupported, "strew takes a total of rank 0");
  }
  const Tensor& out = call.result(self.sizes(), self.scalar_type());
  nll_loss_backward(write(out), read(grad), read(total), loss.dim, read(loss.labels), loss.options,
                    call.stream());
  return out;
}

const Rows loss_rows{
    row<run_loss<2>>("nll_loss_forward", kEveryDevice),
    row<run_loss<4>>("nll_loss2d_forward", kEveryDevice),
    row<run_loss_backward<2>>("nll_loss_backward", kEveryDevice),
    row<run_loss_backward<4>>("nll_loss2d_backward", kEveryDevice),
};

}  // namespace
}  // namespace strew::bridge
