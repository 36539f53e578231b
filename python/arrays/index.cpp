// strew.gather, strew.index_select, strew.scatter and strew.index_add.
#include "call.h"
#include "families.h"
#include "strew/ops.h"

namespace strew::arrays {
namespace {

const Array& read_index(Call& call, nb::handle index) {
  return call.read_integers(
      "index", index, [](DType dtype) { return dtype == DType::Int32 || dtype == DType::Int64; });
}

/// An operator uses only the corner of an array that its index covers, where NumPy would broadcast
/// the index or refuse it. `free_dim` may differ. A wrong rank or `dim` is the operator's to tell.
void check_covers(const Array& index, const Array& other, std::optional<int> free_dim,
                  const char* advice) {
  const int rank = std::max(other.rank(), 1);
  if (free_dim && (*free_dim < -rank || *free_dim >= rank)) return;
  const auto extent = [](const Array& array, int d) {
    return array.rank() == 0 ? 1 : array.size(d);
  };
  const bool has_rank = std::max(index.rank(), 1) == rank;
  bool covers = has_rank || !index.empty();  // An operator takes an empty index of any rank.
  for (int d = 0; has_rank && d < rank; ++d) {
    covers &= extent(index, d) == extent(other, d) || (free_dim && d == (*free_dim + rank) % rank);
  }
  if (covers) return;
  index.argument.reject<ShapeError>(
      "has shape {}, but {} has {}; they must {}. The index is not broadcast: use np.broadcast_to, "
      "or slice {}, or for whole slices call {}",
      tuple_of(index.shape()), other.argument.name, tuple_of(other.shape()),
      free_dim ? "differ only along dim" : "have one shape", other.argument.name, advice);
}

nb::object gather(nb::handle x, nb::handle dim, nb::handle index, nb::handle out, nb::handle wait) {
  Call call("gather");
  call.set_waiting(wait);
  const int axis = call("dim", dim).dim();
  const Array* given = call.write_out(out);
  const Array& table = call.read("x", x);
  const Array& indices = read_index(call, index);
  check_covers(indices, table, axis, "index_select");
  const Array& result = call.result(given, indices.shape(), table.element);
  return call.run(
      [&](const Stream& stream) { strew::gather(result, table, axis, indices, {}, stream); });
}

constexpr const char* kGather = R"(Picks elements of `x` along `dim`, as `np.take_along_axis` does.

For `dim=1`, the result at `[i, j]` is `x[i, index[i, j]]`. It has the shape of `index`, which is
that of `x` outside `dim`. A negative index is an `IndexError`. A GPU call waits to raise that; with
`wait=False` it does not, and you must call `strew.synchronize()` before you trust the result.

>>> strew.gather(np.array([[10, 20], [30, 40]]), 1, [[1, 1], [0, 1]])
array([[20, 20],
       [30, 40]])
)";

nb::object index_select(nb::handle x, nb::handle dim, nb::handle index, nb::handle out,
                        nb::handle wait) {
  Call call("index_select");
  call.set_waiting(wait);
  const int axis = call("dim", dim).dim();
  const Array* given = call.write_out(out);
  const Array& table = call.read("x", x);
  const Array& indices = read_index(call, index);
  Extents shape;
  for (int d = 0; d < table.rank(); ++d) {
    shape.push_back(d == axis || d - table.rank() == axis ? indices.count() : table.size(d));
  }
  const Array& result = call.result(given, ints(shape), table.element);
  return call.run(
      [&](const Stream& stream) { strew::index_select(result, table, axis, indices, {}, stream); });
}

constexpr const char* kIndexSelect = R"(Picks whole slices of `x` along `dim`, as `np.take` does.

For `dim=0`, the result at `[i, j]` is `x[index[i], j]`. A negative index is an `IndexError`. `wait`
is as in `gather`.

>>> strew.index_select(np.array([[10, 20], [30, 40]]), 0, [1, 1, 0])
array([[30, 40],
       [30, 40],
       [10, 20]])
)";

nb::object scatter(nb::handle out, nb::handle dim, nb::handle index, nb::handle src,
                   nb::handle reduce, nb::handle include_self, nb::handle deterministic,
                   nb::handle wait) {
  Call call("scatter");
  call.set_waiting(wait);
  const int axis = call("dim", dim).dim();
  const ScatterOptions options{call("reduce", reduce).reduction(),
                               call("include_self", include_self).flag(),
                               call("deterministic", deterministic).flag()};
  const Array& table = call.write("out", out);
  const Array& indices = read_index(call, index);
  const auto run = [&](const auto& values) {
    return call.run([&](const Stream& stream) {
      strew::scatter(table, axis, indices, values, options, stream);
    });
  };
  if (const auto number = call("src", src).number()) {
    check_covers(indices, table, axis, "index_add");
    return run(*number);
  }
  const Array& values = call.read("src", src, "an array or a number");
  check_covers(indices, values, std::nullopt, "index_add");
  return run(values);
}

constexpr const char* kScatter = R"(Writes or reduces `src` into `out`, and returns `out`.

For `dim=1`, `src[i, j]` goes to `out[i, index[i, j]]`. `src` is an array in the dtype of `out` and
the shape of `index`. It may be a number, if `index` has the shape of `out` outside `dim`. `reduce`
is None, which overwrites, or "sum", "prod", "mean", "amin" (or "min") or "amax" (or "max").
`include_self` says whether an element's old value joins its reduction. With `deterministic` a GPU
gives the same bits on every run, as the CPU always does. `wait` is as in `gather`.

>>> strew.scatter(np.zeros(3), 0, [0, 2, 0], np.array([1.0, 2.0, 4.0]), reduce="sum")
array([5., 0., 2.])
>>> strew.scatter(np.zeros((2, 3), int), 1, [[2], [0]], 1)
array([[0, 0, 1],
       [1, 0, 0]])
)";

nb::object index_add(nb::handle out, nb::handle dim, nb::handle index, nb::handle src,
                     nb::handle alpha, nb::handle deterministic, nb::handle wait) {
  Call call("index_add");
  call.set_waiting(wait);
  const int axis = call("dim", dim).dim();
  const auto factor = call("alpha", alpha).number();
  if (!factor) call("alpha", alpha).reject_type("a number");
  const IndexAddOptions options{*factor, call("deterministic", deterministic).flag()};
  const Array& table = call.write("out", out);
  const Array& indices = read_index(call, index);
  const Array& slices = call.read("src", src);
  return call.run([&](const Stream& stream) {
    strew::index_add(table, axis, indices, slices, options, stream);
  });
}

constexpr const char* kIndexAdd = R"(Adds whole slices of `src` to `out`, and returns `out`.

For `dim=0`, `alpha * src[i]` is added to `out[index[i]]`, as by `np.add.at`. `src` has the dtype of
`out`. `deterministic` is as in `scatter`, and `wait` as in `gather`.

>>> strew.index_add(np.zeros((2, 2)), 0, [1, 1], np.array([[1.0, 2.0], [3.0, 4.0]]), alpha=10)
array([[ 0.,  0.],
       [40., 60.]])
)";

}  // namespace

void bind_index(nb::module_& module) {
  define(module, "gather", kGather, gather, any("x"), any("dim"), any("index"), nb::kw_only(),
         any("out") = nb::none(), any("wait") = true);
  define(module, "index_select", kIndexSelect, index_select, any("x"), any("dim"), any("index"),
         nb::kw_only(), any("out") = nb::none(), any("wait") = true);
  define(module, "scatter", kScatter, scatter, any("out"), any("dim"), any("index"), any("src"),
         any("reduce") = nb::none(), any("include_self") = true, any("deterministic") = false,
         nb::kw_only(), any("wait") = true);
  define(module, "index_add", kIndexAdd, index_add, any("out"), any("dim"), any("index"),
         any("src"), any("alpha") = 1, any("deterministic") = false, nb::kw_only(),
         any("wait") = true);
}

}  // namespace strew::arrays
