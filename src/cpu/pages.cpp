// All calls to the kernel here are advice: if one fails, the pages arrive by faults as usual.
#include "cpu/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/arithmetic.h"
#include "cpu/limits.h"
#include "cpu/threads.h"

namespace strew::cpu {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;
// MADV_POPULATE_WRITE, which glibc names only since 2.35.
constexpr int kPopulate = 23;

// The addresses from the operand's lowest byte to its highest.
Range span_of(const Walk& walk) {
  Range span{0, 1};
  for (const Axis& axis : walk.axes) {
    (axis.stride[0] < 0 ? span.begin : span.end) += (axis.extent - 1) * axis.stride[0];
  }
  const Operand& operand = walk.operands[0];
  return {static_cast<int64_t>(operand.address_at(span.begin)),
          static_cast<int64_t>(operand.address_at(span.end))};
}

Range whole_pages(Range span, int64_t page) {
  return {round_up(span.begin, page), span.end / page * page};
}

void advise(Range pages, int advice) {
  if (pages.size() > 0) madvise(reinterpret_cast<void*>(pages.begin), pages.size(), advice);
}

bool is_resident(int64_t page) {
  unsigned char state = 1;
  mincore(reinterpret_cast<void*>(page), 1, &state);
  return (state & 1) != 0;
}

Range share_of_pages(Range pages, int64_t page, int64_t part, int64_t parts) {
  const Range share = share_of(pages.size() / page, part, parts);
  return {pages.begin + share.begin * page, pages.begin + share.end * page};
}

}  // namespace

Stores prepare_output(const Walk& walk, double traffic, Writers writers, const Stream& stream) {
  const Stores for_used_pages =
      traffic > limits().shared_cache ? Stores::Streaming : Stores::Cached;
  const int64_t bytes = walk.count() * walk.operands[0].size();
  if (bytes < 2 * kHugePage) return for_used_pages;
  // Huge pages would also back the gaps of an output that has any.
  const Range span = span_of(walk);
  if (span.size() != bytes) return for_used_pages;
  const int64_t page = sysconf(_SC_PAGESIZE);
  const Range small = whole_pages(span, page);
  const Range huge = whole_pages(span, kHugePage);
  if (is_resident(share_of_pages(small, page, 1, 2).begin)) return for_used_pages;

  advise(huge, MADV_HUGEPAGE);
  // The small pages at the ends would hold up the first and the last task, so all share them. And
  // tasks that fault on one huge page together would each clear a page for it.
  const int tasks = task_count(stream, bytes, bytes);
  run_jobs(stream, tasks, tasks, [&](int64_t task) {
    advise(share_of_pages({small.begin, huge.begin}, page, task, tasks), kPopulate);
    advise(share_of_pages({huge.end, small.end}, page, task, tasks), kPopulate);
    if (writers == Writers::Mingled) {
      advise(share_of_pages(huge, kHugePage, task, tasks), kPopulate);
    }
  });
  // Clearing a page leaves it in the cache, where the task that faulted on it will write next.
  return writers == Writers::Mingled ? for_used_pages : Stores::Cached;
}

}  // namespace strew::cpu
