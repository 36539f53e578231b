#include "maker.h"

#include <algorithm>

#include "strew/detail/host.h"

namespace strew::bench {
namespace {

Case writing(const Tensor& out, std::function<void()> run, Match match = Match::Exact) {
  return {std::move(run), [out] { return out; }, match};
}

Tensor interior(const Tensor& x) { return x.slice(-1, 1, -1).slice(-2, 1, -1); }

Shape with_rows(Shape shape, int64_t rows) {
  shape[0] = rows;
  return shape;
}

// The same id for every element of a row.
Tensor by_row(const Tensor& list, const Shape& shape) {
  return list.reshape(with_rows(Shape(shape.size(), 1), -1)).expand(shape);
}

// The CPU follows the GPUs' order only where it moves rows.
Match match_of(const ScatterKind& kind, bool rows) {
  if (kind.reduce == Reduce::Amax) return Match::Exact;
  if (!kind.ordered) return Match::Close;
  return rows ? Match::Exact : Match::ExactAmongGpus;
}

}  // namespace

Case Maker::permute(const Shape& shape, Ints order, DType dtype, std::optional<DType> to) const {
  return copy_of(values(shrunk(shape), dtype).permute(order), to.value_or(dtype));
}

Case Maker::adjoint(const Shape& shape, DType dtype) const {
  return copy_of(values(shrunk(shape), dtype).conj().permute({1, 0}), dtype);
}

Case Maker::repeat(const Shape& shape, int64_t times, DType dtype) const {
  return copy_of(values(shrunk(shape), dtype).unsqueeze(2).expand({-1, -1, times, -1, -1}), dtype);
}

Case Maker::crop(const Shape& shape, DType dtype) const {
  return copy_of(interior(values(shrunk(shape), dtype)), dtype);
}

Case Maker::paste(const Shape& shape, DType dtype) const {
  const Tensor canvas = values(shrunk(shape), dtype);
  const Tensor inside = interior(canvas);
  const Tensor x = values(inside.shape(), dtype);
  return writing(canvas, [=, stream = stream_] { copy(inside, x, stream); });
}

Case Maker::fill(const Shape& shape, int64_t width, DType dtype) const {
  const Tensor x = values(shrunk(shape), dtype);
  const Tensor columns = x.slice(-1, 0, width);
  return writing(x, [=, stream = stream_] { strew::fill(columns, 3, stream); });
}

Case Maker::gather_rows(const Shape& shape, int64_t rows, DType dtype) const {
  const Tensor table = values(with_rows(shape, fewer(rows)), dtype);
  const Tensor out = values(shrunk(shape), dtype);
  const Tensor index = by_row(ids(out.size(0), table.size(0)), shrunk(shape));
  return writing(out, [=, stream = stream_] { gather(out, table, 0, index, {}, stream); });
}

Case Maker::gather_last(const Shape& shape, DType dtype) const {
  const Tensor x = values(shrunk(shape), dtype);
  const Tensor out = values(x.shape(), dtype);
  const Tensor index = ids(x.count(), shape.back(), Law::Shuffled).reshape(x.shape());
  return writing(out, [=, stream = stream_] { gather(out, x, -1, index, {}, stream); });
}

Case Maker::scatter_last(const Shape& shape, DType dtype) const {
  const Tensor x = values(shrunk(shape), dtype);
  const Tensor out = values(x.shape(), dtype);
  const Tensor index = ids(x.count(), shape.back(), Law::Shuffled).reshape(x.shape());
  return writing(out, [=, stream = stream_] { strew::scatter(out, -1, index, x, {}, stream); });
}

Case Maker::scatter(const Shape& shape, int64_t bins, DType dtype, const ScatterKind& kind) const {
  const Tensor src = values(shrunk(shape), dtype);
  const Tensor out = values(with_rows(shape, fewer(bins)), dtype);
  const Tensor index = by_row(ids(src.size(0), out.size(0), kind.law), shrunk(shape));
  const ScatterOptions options{.reduce = kind.reduce,
                               .include_self = kind.reduce == Reduce::Sum,
                               .deterministic = kind.ordered};
  const auto run = [=, stream = stream_] {
    zero(out, stream);
    strew::scatter(out, 0, index, src, options, stream);
  };
  return writing(out, run, match_of(kind, src.rank() > 1));
}

Case Maker::update(int64_t rows, const Shape& shape, DType dtype, bool ordered) const {
  const Tensor table = values(shrunk(shape), dtype);
  const Tensor src = values(with_rows(shape, rows), dtype);
  const Tensor index = ids(rows, table.size(0));
  const IndexAddOptions options{.deterministic = ordered};
  // A sample of the whole table would miss the few rows that change.
  const auto changed_rows = [=, stream = stream_, out = values(src.shape(), dtype)] {
    index_select(out, table, 0, index, {}, stream);
    return out;
  };
  return {[=, stream = stream_] { index_add(table, 0, index, src, options, stream); }, changed_rows,
          ordered ? Match::Exact : Match::Close};
}

Case Maker::softmax(const Shape& shape, int dim, DType dtype) const {
  const Tensor x = values(shrunk(shape), dtype);
  const Tensor out = values(x.shape(), dtype);
  return writing(out, [=, stream = stream_] { strew::softmax(out, x, dim, stream); }, Match::Close);
}

Case Maker::softmax_backward(const Shape& shape, int dim, DType dtype) const {
  const Tensor grad = values(shrunk(shape), dtype);
  const Tensor out = values(grad.shape(), dtype);
  const int64_t length = grad.size(dim < 0 ? dim + grad.rank() : dim);
  const Tensor y = inputs_.probabilities(grad.shape(), length, dtype, stream_.device());
  const auto run = [=, stream = stream_] { strew::softmax_backward(out, grad, y, dim, stream); };
  return writing(out, run, Match::Close);
}

Case Maker::bincount(int64_t count, int64_t bins, DType dtype, Law law,
                     std::optional<DType> weights) const {
  const Shape shape = shrunk({count});
  // Random bytes are such ids already, and need not be drawn one by one.
  const bool bytes = dtype == DType::UInt8 && bins == 256 && law == Law::Uniform;
  const Tensor x = bytes ? values(shape, dtype) : ids(shape[0], bins, law, dtype);
  const Tensor out = values({bins}, weights.value_or(DType::Int64));
  const auto terms = weights ? std::optional(values(shape, *weights)) : std::nullopt;
  const auto run = [=, stream = stream_] {
    const auto allocate = [&](int64_t, DType) -> const View& { return out; };
    detail::bincount(x, bins, {.weights = terms}, allocate, stream);
  };
  return writing(out, run, weights ? Match::Close : Match::Exact);
}

Case Maker::fixed_bincount(int64_t count, int64_t bins, DType dtype) const {
  const Tensor x = ids(shrunk({count})[0], bins, Law::Uniform, dtype);
  const Tensor out = values({bins}, DType::Int64);
  return writing(out, [=, stream = stream_] { strew::bincount(out, x, {}, stream); });
}

Shape Maker::shrunk(Shape shape) const {
  shape[0] = std::max<int64_t>(1, shape[0] / shrink_);
  return shape;
}

int64_t Maker::fewer(int64_t rows) const { return rows > 1024 ? shrunk({rows})[0] : rows; }

Tensor Maker::values(Ints shape, DType dtype) const {
  return inputs_.values(shape, dtype, stream_.device());
}

Tensor Maker::ids(int64_t count, int64_t bins, Law law, DType dtype) const {
  return inputs_.ids(count, bins, law, dtype, stream_.device());
}

Case Maker::copy_of(const Tensor& view, DType dtype) const {
  const Tensor out = values(view.shape(), dtype);
  return writing(out, [=, stream = stream_] { copy(out, view, stream); });
}

}  // namespace strew::bench
