#include "ops/checks.h"
#include "ops/conjugate.h"

namespace strew {
namespace {

void gather_into(const char* op, const View& out, const ConstView& x, int dim,
                 const ConstView& index, bool whole_slices, const GatherOptions& options,
                 const Stream& stream) {
  const Checks check{op, stream};
  check.usable({"out", out});
  check.usable({"x", x});
  check.usable({"index", index});
  check.same_dtype({"out", out}, {"x", x});
  dim = check.dim(dim, x);
  if (whole_slices) {
    check.index_dtype({"index", index});
    check.slices_of({"out", out}, {"x", x}, dim, index);
  } else {
    check.same_shape({"out", out}, {"index", index});
    if (index.empty()) return;
    check.index_dtype({"index", index});
    check.index_within(index, {"x", x}, dim);
  }
  check.no_self_overlap({"out", out});
  check.disjoint({"out", out}, {"x", x});
  check.disjoint({"out", out}, {"index", index});
  if (out.empty()) return;

  operators_of(stream).gather(
      noted(plan_index(op, out, index, x, dim, whole_slices, options.skip_padding)), stream);
  match_conjugation(out, x, stream);
}

}  // namespace

void gather(const View& out, const ConstView& x, int dim, const ConstView& index,
            const GatherOptions& options, const Stream& stream) {
  gather_into("gather", out, x, dim, index, false, options, stream);
}

void index_select(const View& out, const ConstView& x, int dim, const ConstView& index,
                  const GatherOptions& options, const Stream& stream) {
  gather_into("index_select", out, x, dim, index, true, options, stream);
}

}  // namespace strew
