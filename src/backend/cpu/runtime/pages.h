// Preparing the pages of a large output, whose page faults can cost more than the operator.
#pragma once

#include "backend/cpu/kernels/memory.h"
#include "backend/cpu/runtime/threads.h"
#include "plan/walk.h"

namespace strew::cpu {

/// Whether each task writes its own range of the output, or their writes are interleaved.
enum class Writers : uint8_t { Disjoint, Interleaved };

/// Advises huge pages for an output while it is written, and maps its ends. The destructor
/// withdraws the advice, since it stays with the addresses, and their next owner may touch only a
/// few of them.
class OutputPages {
 public:
  /// Prepares the first operand of `walk`, which is about to be overwritten by a job that moves
  /// `traffic` bytes in all.
  OutputPages(const Walk& walk, double traffic, Writers writers, const Stream& stream);
  OutputPages(const OutputPages&) = delete;
  OutputPages& operator=(const OutputPages&) = delete;
  ~OutputPages();

  /// Which kind of store is faster for this output.
  Stores stores() const { return stores_; }

 private:
  /// Returns whether the tasks will find the pages that they write in their caches.
  bool prepare_pages(const Walk& walk, Writers writers, const Stream& stream);

  std::optional<Range> advised_;
  Stores stores_ = Stores::Cached;
};

}  // namespace strew::cpu
