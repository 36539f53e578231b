#include "graph/groups.h"

#include <ATen/ops/arange.h>

#include "table/errors.h"

namespace strew::bridge::graph {
namespace {

/// Only a list can be sorted. So lanes that have labels of their own are joined end to end.
class Lanes {
 public:
  explicit Lanes(const Groups& groups) : groups_(groups) {
    for (int64_t d = 0; d < groups.labels.dim(); ++d) {
      if (d == groups.dim || is(groups.labels.sym_size(d), 1)) continue;
      front_.push_back(std::ssize(moved_));
      moved_.push_back(d);
      shape_.push_back(groups.labels.sym_size(d));
      count_ *= shape_.back();
    }
    front_.push_back(std::ssize(moved_));
    moved_.push_back(groups.dim);
  }

  bool are_several() const { return !shape_.empty(); }
  const SymInt& count() const { return count_; }

  Tensor join(const Tensor& x) const {
    return are_several() ? x.movedim(moved_, front_).flatten(0, front_.back()) : x;
  }

  Tensor split(const Tensor& x, const SymInt& length) const {
    if (!are_several()) return x;
    Shape shape = shape_;
    shape.push_back(length);
    return x.unflatten_symint(0, shape).movedim(front_, moved_).contiguous();
  }

  /// Calls a primitive on sorted groups, for joined lanes.
  Stack call_sorted(std::string_view name, const Tensor& src, std::string_view how) const {
    const Groups list =
        are_several()
            ? Groups{0, join(groups_.numbered_across_lanes()), count_ * groups_.size, true}.sorted()
            : groups_.sorted();
    return call(name, {join(src), how, list.dim, list.labels, list.size, list.members});
  }

 private:
  const Groups& groups_;
  at::DimVector moved_;
  at::DimVector front_;
  Shape shape_;
  SymInt count_ = 1;
};

}  // namespace

Stack Given::naming(c10::SymIntArrayRef shape, bool skip_padding,
                    c10::function_ref<Stack()> work) const try {
  return work();
} catch (const BadGraphIndex& bad) {
  if (!tensor.defined() || !tensor.is_cpu()) throw;
  TORCH_CHECK_INDEX(false, element(shape, bad.position, bad.index), "; it must lie in [0, ",
                    holds_offsets ? c10::str(bad.bound - 1, "]") : c10::str(bad.bound, ")"),
                    skip_padding ? " or be -1" : "");
}

std::string Given::element(c10::SymIntArrayRef shape, int64_t position, int64_t value) const {
  at::DimVector place(shape.size());
  for (size_t d = shape.size(); d-- > 0;) {
    place[d] = position % shape[d].expect_int();
    position /= shape[d].expect_int();
  }
  const at::IntArrayRef own = at::IntArrayRef(place).slice(leading, tensor.dim());
  return c10::str(op, ": ", name, own.empty() ? "" : c10::str(own), " is ", value);
}

Groups Groups::of(const Inputs& in) {
  return {in.integer("dim"), in.tensor("labels"), in.size("size"), in.flag("skip_padding"),
          in.tensor("members")};
}

Groups Groups::of_winners(const Tensor& winners, int64_t dim, const SymInt& entries) {
  return {dim, winners.masked_fill(winners == at::Scalar(entries), -1), entries, true};
}

Tensor Groups::reduce(const Tensor& src, std::string_view how) const {
  const auto work = [&] {
    return call("scatter", {src, how, dim, labels, size, skip_padding, members});
  };
  return given.naming(src.sym_sizes(), skip_padding, work)[0].toTensor();
}

void Groups::reduce_into(const Tensor& table, const Tensor& src, std::string_view how) const {
  given.naming(src.sym_sizes(), skip_padding, [&] {
    return call("scatter_into", {table, src, how, dim, labels, size, skip_padding, members});
  });
}

Tensor Groups::spread(const Tensor& table) const {
  const auto work = [&] {
    return call("gather", {table, dim, labels, size, skip_padding, members});
  };
  return given.naming(shape_with(table, dim, entries()), skip_padding, work)[0].toTensor();
}

Tensor Groups::counts() const {
  return reduce(labels.new_ones({}, labels.options().dtype(at::kLong)).expand_as(labels));
}

Tensor Groups::average(const Tensor& sums) const {
  const Tensor divisors = counts().clamp_min(1);
  // A count may not fit in a 16-bit float.
  const Tensor means = sums.is_floating_point() || sums.is_complex()
                           ? sums / divisors.to(wide_dtype(sums))
                           : sums.floor_divide(divisors);
  return means.to(sums.scalar_type());
}

Tensor Groups::widened(const Tensor& src, double padding) const {
  const Tensor wide = src.to(wide_dtype(src));
  return skip_padding ? wide.masked_fill(labels < 0, padding) : wide;
}

std::pair<Tensor, Tensor> Groups::winners(const Tensor& src, std::string_view how) const {
  const Lanes lanes(*this);
  const Stack results = lanes.call_sorted("scatter_winners", src, how);
  Tensor positions = results[1].toTensor();
  if (lanes.are_several()) {
    positions = positions.remainder(at::Scalar(entries().max(1)))
                    .masked_fill(positions == at::Scalar(lanes.count() * entries()), entries());
  }
  return {lanes.split(results[0].toTensor(), size), lanes.split(positions, size)};
}

Tensor Groups::softmax(const Tensor& src, std::string_view kind) const {
  const Lanes lanes(*this);
  return lanes.split(lanes.call_sorted("group_softmax", src, kind)[0].toTensor(), entries());
}

Groups Groups::sorted() const {
  if (members.defined()) return *this;
  const Stack made = given.naming(labels.sym_sizes(), skip_padding, [&] {
    return call("group", {labels.flatten(), size, skip_padding});
  });
  return {dim, made[1].toTensor().view_as(labels), size, true, made[0].toTensor()};
}

Tensor Groups::numbered_across_lanes() const {
  const Tensor lanes = at::arange(Lanes(*this).count(), labels.options().dtype(at::kLong));
  // They count from 1, since padding reads as 0.
  const Tensor starts = (lanes * at::Scalar(size) + 1).view_symint(shape_with(labels, dim, 1));
  const Tensor found = spread(starts.expand_symint(shape_with(labels, dim, size)));
  return (found + labels).masked_fill(found == 0, 0) - 1;
}

Edges Edges::of(const Inputs& in) {
  return {in.tensor("rows"),   in.tensor("row_members"), in.size("row_count"),
          in.tensor("labels"), in.size("size"),          in.tensor("members")};
}

Stack Edges::aggregate(const Tensor& x, const Tensor& weight, std::string_view how) const {
  return call("aggregate", {x, weight, how, rows, row_members, row_count, labels, size, members});
}

Tensor Edges::dot(const Tensor& table, const Tensor& x) const {
  return call("dot", {table, x, rows, row_members, row_count, labels, size, members})[0].toTensor();
}

Edges Edges::reversed() const {
  const Tensor followed = row_members.defined() ? rows : rows.masked_fill(labels < 0, -1);
  const Groups by_row = Groups{0, followed, row_count, true, row_members}.sorted();
  return {labels, members, size, by_row.labels, row_count, by_row.members};
}

}  // namespace strew::bridge::graph
