// What strew.numpy needs besides the public functions. It has checked the forms of the arguments.
#include <vector>

#include "call.h"
#include "families.h"
#include "strew/detail/host.h"
#include "strew/detail/indexing.h"
#include "strew/grouping.h"
#include "strew/join.h"

namespace strew::arrays {
namespace {

std::vector<std::optional<ConstView>> read_indices(Call& call, const nb::list& indices) {
  std::vector<std::optional<ConstView>> views;
  for (const nb::handle index : indices) {
    views.emplace_back();
    if (!index.is_none()) views.back() = call.read("index", index);
  }
  return views;
}

nb::object take(nb::handle x, const nb::list& indices, bool is_flat, nb::handle out) {
  Call call("take");
  call.set_waiting(Py_True);
  const Array* given = call.write_out(out);
  const Array& table = call.read("x", x);
  const auto views = read_indices(call, indices);
  const detail::Subscripts subscripts{"take", views, is_flat};
  const detail::Selection selection(subscripts, table);
  const Array& result = call.result(given, selection.layout.shape(), table.element);
  return call.run([&](const Stream& stream) { detail::take(result, table, subscripts, stream); });
}

nb::object put(nb::handle out, const nb::list& indices, bool is_flat, nb::handle src,
               nb::handle reduce) {
  Call call("put");
  const ScatterOptions options{.reduce = call("reduce", reduce).reduction(),
                               .deterministic = reduce.is_none()};
  const Array& table = call.write("out", out);
  const auto views = read_indices(call, indices);
  const Array& values = call.read("src", src);
  return call.run([&](const Stream& stream) {
    detail::put(table, {"put", views, is_flat}, &values, 0, options, stream);
  });
}

int64_t largest(nb::handle x) {
  Call call("largest");
  const Array& list = call.read("x", x);
  int64_t found = 0;
  call.run([&](const Stream& stream) { found = detail::largest(list, stream); });
  return found;
}

nb::object reduce_segments(nb::handle out, int dim, nb::handle offsets, nb::handle src,
                           nb::handle reduce) {
  Call call("reduce_segments");
  const Reduce reduction = call("reduce", reduce).reduction();
  const Array& table = call.write("out", out);
  const Array& bounds = call.read("offsets", offsets);
  const Array& values = call.read("src", src);
  return call.run([&](const Stream& stream) {
    reduce_groups(table, dim, Grouping::of_offsets(bounds, values.size(dim), stream), values,
                  {.reduce = reduction, .include_self = false}, stream);
  });
}

nb::object concatenate(nb::handle out, const nb::sequence& parts, int dim) {
  Call call("concatenate");
  const Array& joined = call.write("out", out);
  std::vector<ConstView> views;
  for (const nb::handle part : parts) views.push_back(call.read("a part", part));
  return call.run([&](const Stream& stream) { strew::concatenate(joined, views, dim, stream); });
}

}  // namespace

void bind_primitives(nb::module_& module) {
  module.def("take", guarded(take), any("x"), any("indices"), any("is_flat"), any("out"));
  module.def("put", guarded(put), any("out"), any("indices"), any("is_flat"), any("src"),
             any("reduce"));
  module.def("largest", guarded(largest));
  module.def("reduce_segments", guarded(reduce_segments));
  module.def("concatenate", guarded(concatenate));
}

}  // namespace strew::arrays
