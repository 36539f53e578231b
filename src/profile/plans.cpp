#include "profile/plans.h"

#include "core/fail.h"

namespace strew::profile {
namespace {

// The slowest axis first, as in a shape.
std::string extents_of(const Walk& walk) {
  std::vector<int64_t> extents;
  for (const Axis& axis : walk.axes) extents.insert(extents.begin(), axis.extent);
  return fmt::to_string(fmt::join(extents, "x"));
}

std::string conversion(DType from, DType to) {
  return from == to ? std::string(name_of(to)) : fmt::format("{} to {}", from, to);
}

// Each element of operand `k` once, if it also moves along `inner`.
int64_t bytes_of(const Walk& walk, int k, const Axis& inner = kUnitAxis) {
  int64_t bytes = walk.operands[k].size() * (inner.stride[k] == 0 ? 1 : inner.extent);
  for (const Axis& axis : walk.axes) bytes *= axis.stride[k] == 0 ? 1 : axis.extent;
  return bytes;
}

int64_t bytes_of(const EntryList& list, int64_t entries) {
  return list ? list.data.size() * (list.stride == 0 ? 1 : entries) : 0;
}

// The part of a table that the entries reach, if they all differ.
int64_t reached_bytes(const IndexPlan& plan) {
  const int64_t slots = std::min(plan.entries.extent, plan.table.bound);
  return bytes_of(plan.lanes, kTable, {slots, {0, 0, plan.table.stride}});
}

// What is combined with the values is read before it is written.
int64_t updated_bytes(const ScatterPlan& plan) {
  return reached_bytes(plan) * (plan.options.reduce == Reduce::Set ? 1 : 2);
}

std::string lanes_of(const IndexPlan& plan) {
  const DType dtype = plan.lanes.operands[kTable].dtype;
  if (plan.lanes.count() == 1) return std::string(name_of(dtype));
  return fmt::format("{} lanes of {}", extents_of(plan.lanes), dtype);
}

const char* verb_for(Reduce reduce) {
  constexpr std::array kVerbs{"set", "sum", "prod", "mean", "amin", "amax"};
  return kVerbs.at(static_cast<size_t>(reduce));
}

}  // namespace

Summary summary_of(const CopyPlan& plan) {
  constexpr std::array kPatterns{"dense", "transpose", "rows"};
  const Walk& walk = plan.walk;
  return {
      fmt::format("{} {} {}{}", kPatterns.at(static_cast<size_t>(plan.pattern)), extents_of(walk),
                  conversion(walk.operands[kSrc].dtype, walk.operands[kDst].dtype),
                  plan.conjugate ? " conjugated" : ""),
      bytes_of(walk, kDst) + bytes_of(walk, kSrc)};
}

Summary summary_of(const FillPlan& plan) {
  return {fmt::format("fill {} {}", extents_of(plan.walk), plan.walk.operands[kDst].dtype),
          bytes_of(plan.walk, kDst)};
}

Summary summary_of(const JoinPlan& plan) {
  struct Tally final : PartWriter {
    void copy(const CopyPlan& part) override { add(summary_of(part)); }
    void fill(const FillPlan& part) override { add(summary_of(part)); }
    void add(const Summary& part) { ++parts, bytes += part.bytes; }

    int64_t parts = 0;
    int64_t bytes = 0;
  } tally;
  plan.write_parts(tally);
  return {fmt::format("join {} parts into {} {}", tally.parts, extents_of(plan.whole),
                      plan.whole.operands[kDst].dtype),
          tally.bytes};
}

Summary summary_of(const PadGradientPlan& plan) {
  int64_t read = bytes_of(plan.walk, kDst);
  for (const PaddedAxis& axis : plan.axes) read = read / axis.extent * axis.padded;
  return {fmt::format("{} {}", extents_of(plan.walk), plan.dtype()),
          bytes_of(plan.walk, kDst) + read};
}

Summary summary_of(const IndexPlan& plan) {
  return {fmt::format("take {} from {}, {}", plan.entries.extent, plan.table.bound, lanes_of(plan)),
          bytes_of(plan.lanes, kValues, plan.entries) + bytes_of(plan.lanes, kIndex, plan.entries) +
              reached_bytes(plan)};
}

Summary summary_of(const ScatterPlan& plan) {
  return {
      fmt::format("{} {} into {}, {}{}",
                  plan.is_histogram ? "count" : verb_for(plan.options.reduce), plan.entries.extent,
                  plan.table.bound, lanes_of(plan), plan.needs_order() ? ", in order" : ""),
      (plan.constant ? 0 : bytes_of(plan.lanes, kValues, plan.entries)) +
          bytes_of(plan.lanes, kIndex, plan.entries) + updated_bytes(plan)};
}

Summary summary_of(const RavelPlan& plan) {
  return {fmt::format("ravel {} below {}", extents_of(plan.walk), plan.axis.bound),
          bytes_of(plan.walk, kIndex) + bytes_of(plan.walk, kValues) * (plan.origin ? 1 : 2)};
}

Summary summary_of(const BucketPlan& plan) {
  return {fmt::format("bucket {} {} into {}", extents_of(plan.walk), plan.walk.operands[kSrc].dtype,
                      plan.bins),
          bytes_of(plan.walk, kDst) + bytes_of(plan.walk, kSrc)};
}

Summary summary_of(const MaskPlan& plan) {
  return {fmt::format("count a mask of {}", extents_of(plan.walk)), bytes_of(plan.walk, kMask)};
}

Summary summary_of(const CompactionPlan& plan) {
  constexpr std::array kJobs{"list", "select", "set"};
  const int64_t listed = std::min(plan.along.bound, plan.walk.count());
  return {fmt::format("{} {} of {} {}", kJobs.at(static_cast<size_t>(plan.job)), listed,
                      extents_of(plan.walk), plan.list.dtype),
          bytes_of(plan.walk, kMask) +
              listed * plan.list.size() * (plan.job == Compaction::Locate ? 1 : 2)};
}

// The host does not know how much the mask covers, so it counts the whole.
Summary summary_of(const MaskedFillPlan& plan) {
  const Summary whole = summary_of(static_cast<const FillPlan&>(plan));
  return {whole.text + ", masked", whole.bytes + bytes_of(plan.walk, kMask)};
}

Summary summary_of(const ScanPlan& plan) {
  return {fmt::format("scan {} lengths", plan.list.count()),
          bytes_of(plan.list, kIndex) + (plan.list.count() + 1) * int64_t{sizeof(int64_t)}};
}

Summary summary_of(const GroupPlan& plan) {
  const int member = plan.members != nullptr ? sizeof(Member) : 0;
  return {fmt::format("{} {} into {} groups", plan.holds_offsets ? "cut" : "sort", plan.count,
                      plan.table.bound),
          bytes_of(plan.list, kIndex) + plan.count * (member + plan.labels.size())};
}

Summary summary_of(const ReductionPlan& plan) {
  const int64_t entries = plan.entries.extent;
  const int64_t rows = plan.rows ? std::min(entries, plan.source.bound) : entries;
  const int64_t winners =
      plan.has_winners() ? std::min(entries, plan.table.bound) * bytes_of(plan.lanes, kWinners) : 0;
  return {
      fmt::format("{} {} into {}, {}{}{}", verb_for(plan.options.reduce), entries, plan.table.bound,
                  lanes_of(plan), plan.rows ? ", by rows" : "", plan.weights ? ", weighted" : ""),
      bytes_of(plan.lanes, kValues, {rows, plan.entries.stride}) +
          entries * int64_t{sizeof(Member)} + bytes_of(plan.rows, entries) +
          bytes_of(plan.weights, entries) * plan.index_lanes() + updated_bytes(plan) + winners};
}

Summary summary_of(const BagPlan& plan) {
  return {fmt::format("{} {} into {} bags of {} {}", verb_for(plan.reduce), plan.entries, plan.bags,
                      plan.columns.count(), plan.dtype()),
          (std::min(plan.entries, plan.source.bound) + plan.bags) * bytes_of(plan.columns, kTable) +
              2 * (plan.entries + plan.bags) * plan.rows.data.size() +
              bytes_of(plan.weights, plan.entries)};
}

Summary summary_of(const DotPlan& plan) {
  const int64_t entries = plan.groups.entries;
  return {fmt::format("dot {}x{} rows of {} {}", entries, plan.heads.extent, plan.columns.count(),
                      plan.dtype()),
          std::min(entries, plan.source.bound) * bytes_of(plan.columns, kValues, plan.heads) +
              std::min(entries, plan.groups.size) * bytes_of(plan.columns, kTable, plan.heads) +
              entries * int64_t{sizeof(Member)} + bytes_of(plan.rows, entries) +
              bytes_of(plan.out, entries) * plan.heads.extent};
}

Summary summary_of(const SoftmaxPlan& plan) {
  const Walk& lines = plan.lines;
  return {fmt::format("{} {} of {} {}", extents_of(lines), plan.has_rows() ? "rows" : "columns",
                      plan.along.extent,
                      conversion(lines.operands[kInput].dtype, lines.operands[kOut].dtype)),
          bytes_of(lines, kOut, plan.along) + bytes_of(lines, kInput, plan.along) +
              (plan.form.backward ? bytes_of(lines, kSaved, plan.along) : 0)};
}

Summary summary_of(const GroupSoftmaxPlan& plan) {
  const Summary whole = summary_of(static_cast<const SoftmaxPlan&>(plan));
  return {fmt::format("{}, in {} groups", whole.text, plan.groups.size),
          whole.bytes + plan.groups.entries * int64_t{sizeof(Member)}};
}

Summary summary_of(const LossPlan& plan) {
  const Walk& walk = plan.walk;
  return {fmt::format("{} labels of {} classes, {}{}", extents_of(walk), plan.classes.bound,
                      plan.dtype(), plan.weights ? ", weighted" : ""),
          bytes_of(walk, kValues) + bytes_of(walk, kIndex) + bytes_of(walk, kTable)};
}

Summary summary_of(const LossGradientPlan& plan) {
  Summary summary = summary_of(static_cast<const LossPlan&>(plan));
  if (plan.writes_zeros()) summary.bytes += bytes_of(plan.walk, kTable) * (plan.classes.bound - 1);
  return summary;
}

// It counts the host's side alone, which is what crosses the bus.
Summary summary_of(const Transfer& transfer) {
  const Walk& walk = transfer.walk;
  return {fmt::format("{} {} {}", transfer.uploads ? "upload" : "download", extents_of(walk),
                      conversion(walk.operands[kSrc].dtype, walk.operands[kDst].dtype)),
          bytes_of(walk, transfer.uploads ? kSrc : kDst)};
}

Summary summary_of(const Largest& largest) {
  return {fmt::format("largest of {} {}", largest.list.count(), largest.list.operands[0].dtype),
          bytes_of(largest.list, 0)};
}

void add_plan(CallRecord& call, Summary summary) {
  call.plans.push_back(std::move(summary.text));
  call.bytes += summary.bytes;
}

}  // namespace strew::profile
