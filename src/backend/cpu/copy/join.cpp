// Each task takes a range of the output's addresses, and writes what falls there of every part.
// Parts that interleave are written together, a window at a time, so that each cache line goes to
// memory once and not once for every part.
#include <atomic>
#include <cstring>

#include "backend/cpu/copy/convert.h"
#include "backend/cpu/copy/tiles.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/pages.h"

namespace strew::cpu {
namespace {

// About as many streams as a core prefetches, and enough floats to fill a cache line.
constexpr size_t kBatch = 16;
// Up to so many bytes, memcpy is a plain loop of vectors on every processor.
constexpr int64_t kShortRun = 2048;

int64_t window_bytes() { return limits().core_cache / 4; }

Range addresses_of(const Walk& walk) {
  const Operand& dst = walk.operands[kDst];
  const Span span = walk.span_of(kDst);
  return {static_cast<int64_t>(dst.address_at(span.lowest)),
          static_cast<int64_t>(dst.address_at(span.highest + 1))};
}

/// One task's writer. It leaves out transposes.
class RangeWriter final : public PartWriter {
 public:
  RangeWriter(Range own, Stores stores) : own_(own), stores_(stores) {}

  void copy(const CopyPlan& part) override {
    if (part.pattern == CopyPattern::Transpose) {
      met_transpose_ = true;
    } else if (!write_short_run(part)) {
      add(part.walk, part.conjugate);
    }
  }

  void fill(const FillPlan& part) override {
    Walk broadcast = part.walk;
    if (!pattern_) pattern_ = part.pattern;
    broadcast.operands[kSrc] = {&*pattern_, part.walk.operands[kDst].dtype};
    add(broadcast, false);
  }

  void flush() {
    if (held_ == 0) return;
    const std::span batch(parts_.data(), std::exchange(held_, 0));
    Range reach{own_.end, own_.begin};
    int64_t bytes = 0;
    for (Part& part : batch) {
      const Range addresses = addresses_of(part.walk);
      reach = {std::min(reach.begin, addresses.begin), std::max(reach.end, addresses.end)};
      bytes += part.steps.size() * part.walk.operands[kDst].size();
    }
    reach = {std::max(reach.begin, own_.begin), std::min(reach.end, own_.end)};
    const int64_t windows = ceil_div(bytes, window_bytes());
    for (int64_t i = 0; i < windows; ++i) {
      const int64_t end = reach.begin + part_of(reach.size(), i, windows).end;
      for (Part& part : batch) {
        const int64_t stop = i + 1 < windows ? steps_below(part.walk, end) : part.steps.end;
        write(part.walk, part.conjugate, {std::exchange(part.steps.begin, stop), stop});
      }
    }
  }

  bool met_transpose() const { return met_transpose_; }

 private:
  struct Part {
    Walk walk;
    bool conjugate;
    /// Those that are left to write.
    Range steps;
  };

  // Choosing a kernel would take longer than the copy. Returns whether the part was such a run.
  bool write_short_run(const CopyPlan& part) const {
    const Operand& dst = part.walk.operands[kDst];
    const auto first = static_cast<int64_t>(dst.address);
    const int64_t bytes = part.walk.axes[0].extent * dst.size();
    if (part.pattern != CopyPattern::Dense || bytes > kShortRun || stores_ != Stores::Cached ||
        first < own_.begin || first + bytes > own_.end) {
      return false;
    }
    std::memcpy(dst.at(), part.walk.operands[kSrc].at(), bytes);
    return true;
  }

  void add(const Walk& walk, bool conjugate) {
    const Range addresses = addresses_of(walk);
    const Range steps{addresses.begin >= own_.begin ? 0 : steps_below(walk, own_.begin),
                      addresses.end <= own_.end ? walk.count() : steps_below(walk, own_.end)};
    if (steps.size() == 0 || own_.size() <= window_bytes() || walk.is_packed(kDst)) {
      return write(walk, conjugate, steps);
    }
    parts_.at(held_++) = {walk, conjugate, steps};
    if (held_ == kBatch) flush();
  }

  void write(const Walk& walk, bool conjugate, Range steps) const {
    if (steps.size() == 0) return;
    Converter(walk.operands[kDst].dtype, walk.operands[kSrc].dtype, conjugate, stores_)(walk,
                                                                                        steps);
  }

  Range own_;
  Stores stores_;
  bool met_transpose_ = false;
  size_t held_ = 0;
  std::array<Part, kBatch> parts_;
  std::optional<Value> pattern_;
};

class TransposeWriter final : public PartWriter {
 public:
  explicit TransposeWriter(const Stream& stream) : stream_(stream) {}

  void copy(const CopyPlan& part) override {
    if (part.pattern == CopyPattern::Transpose) copy_tiles(part, stream_);
  }
  void fill(const FillPlan& /*part*/) override {}

 private:
  const Stream& stream_;
};

}  // namespace

void Operators::join(const JoinPlan& plan, const Stream& stream) {
  const HostKernel kernel("copy_parts");
  const double traffic = traffic_of(plan.whole);
  const OutputPages output(plan.whole, traffic, Writers::Disjoint, stream);
  const Range all = addresses_of(plan.whole);
  const int64_t first_line = all.begin / kCacheLine;
  std::atomic<bool> has_transposes = false;
  parallel_for(stream, ceil_div(all.end, kCacheLine) - first_line, traffic, [&](Range lines) {
    RangeWriter writer(
        {(first_line + lines.begin) * kCacheLine, (first_line + lines.end) * kCacheLine},
        output.stores());
    plan.write_parts(writer);
    writer.flush();
    finish_stores(output.stores());
    if (writer.met_transpose()) has_transposes = true;
  });
  if (!has_transposes) return;
  TransposeWriter writer(stream);
  plan.write_parts(writer);
}

}  // namespace strew::cpu
