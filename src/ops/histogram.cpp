// A histogram is a bincount of its values' bins.
#include <cmath>
#include <utility>

#include "ops/checks.h"

namespace strew {
namespace {

BucketPlan plan_buckets(const Checks& check, const ConstView& x, double low, double high,
                        int64_t bins) {
  const DType wide = wide_dtype(x.dtype());
  const auto end = [&](const char* name, double value) {
    return convert_value(check.scalar(name, value, x.dtype(), x.dtype()), x.dtype(), wide);
  };
  BucketPlan plan{{}, end("low", low), end("high", high), bins};
  const bool is_fit = visit_float(x.dtype(), [&]<typename T> {
    const Wide<T> range = plan.high.as<Wide<T>>() - plan.low.as<Wide<T>>();
    return range > 0 && std::isnormal(range) && std::isfinite(range * static_cast<Wide<T>>(bins));
  });
  if (!is_fit) {
    fail<ValueError>("histogram: the range from {} to {} cannot be cut into {} bins in {}", low,
                     high, bins, x.dtype());
  }
  return plan;
}

}  // namespace

void histogram(const View& out, const ConstView& x, double low, double high, const Stream& stream) {
  // float32 holds every bin's number.
  constexpr int64_t kMostBuckets = 1 << 24;
  // The bins of so many values stay in a large cache between the two passes.
  constexpr int64_t kAtOnce = 1 << 24;
  const Checks check{"histogram", stream};
  check.list({"out", out});
  check.numeric({"out", out});
  check.no_self_overlap({"out", out});
  check.usable({"x", x});
  check.floating({"x", x});
  check.disjoint({"out", out}, {"x", x});
  const int64_t bins = out.count();
  if (bins < 1 || bins > kMostBuckets) {
    fail<ShapeError>("histogram: out has {} bins; it must have 1 to 2^24", bins);
  }
  BucketPlan plan = plan_buckets(check, x, low, high, bins);
  if (x.empty()) return zero(out, stream);

  // One more bin takes what is left out.
  const Temporary counts(DType::Int64, Layout({bins + 1}), stream);
  const DType bin = bins <= UINT8_MAX   ? DType::UInt8
                    : bins <= INT16_MAX ? DType::Int16
                                        : DType::Int32;
  const Temporary found(bin, Layout({std::min(x.count(), kAtOnce)}), stream);
  zero(counts, stream);
  Walk values = walk_of(x, x);
  values.simplify();
  for_each_piece(values, kAtOnce, [&](const Walk& piece) {
    plan.walk = piece;
    plan.walk.operands[kDst] = Operand(found);
    for (int64_t span = 1; Axis & axis : plan.walk.axes) {
      axis.stride[kDst] = std::exchange(span, span * axis.extent);
    }
    operators_of(stream).bucket(noted(plan), stream);
    ScatterPlan tally =
        plan_bincount(counts, {found.data(), bin, Layout({piece.count()}), x.device()}, {});
    tally.is_histogram = piece.count() == x.count();
    operators_of(stream).scatter(noted(tally), {}, stream);
  });
  copy(out, {counts.data(), DType::Int64, Layout({bins}), x.device()}, stream);
}

}  // namespace strew
