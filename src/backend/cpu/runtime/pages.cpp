// Every system call here is advice: if one fails, the pages arrive by faults as usual.
#include "backend/cpu/runtime/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>

#include "backend/cpu/runtime/machine.h"
#include "core/arithmetic.h"

namespace strew::cpu {

OutputPages::OutputPages(const Walk& walk, double traffic, Writers writers, const Stream& stream) {
  if (!prepare_pages(walk, writers, stream) && traffic > limits().cached_traffic) {
    stores_ = Stores::Streaming;
  }
}

#ifdef __linux__
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;
// MADV_POPULATE_WRITE, which glibc names only since 2.35.
constexpr int kPopulate = 23;

void advise(Range pages, int advice) {
  madvise(reinterpret_cast<void*>(pages.begin), pages.size(), advice);
}

bool is_resident(int64_t page) {
  unsigned char state = 1;
  mincore(reinterpret_cast<void*>(page), 1, &state);
  return (state & 1) != 0;
}

// Only in "madvise" mode is advice needed, and only there does MADV_NOHUGEPAGE restore the default.
// Linux has no way to clear either advice.
bool huge_pages_need_advice() {
  static const bool need = [] {
    std::string setting;
    std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"), setting);
    return setting.find("[madvise]") != std::string::npos;
  }();
  return need;
}

}  // namespace

OutputPages::~OutputPages() {
  if (advised_) advise(*advised_, MADV_NOHUGEPAGE);
}

bool OutputPages::prepare_pages(const Walk& walk, Writers writers, const Stream& stream) {
  const int64_t bytes = walk.count() * walk.operands[0].size();
  if (bytes < 2 * kHugePage) return false;
  // Huge pages would also back the gaps of an output that has any.
  const Span span = walk.span_of(0);
  if (span.reach() + 1 != walk.count()) return false;
  const auto first = static_cast<int64_t>(walk.operands[0].address_at(span.lowest));
  const Range huge{round_up(first, kHugePage), (first + bytes) / kHugePage * kHugePage};
  if (is_resident(huge.end - kHugePage)) return false;

  if (huge_pages_need_advice()) advise(advised_.emplace(huge), MADV_HUGEPAGE);
  // The ends lie in small pages, which one call maps faster than a fault for each. An end has one
  // page table, whose lock a second task would wait for.
  const int64_t small = sysconf(_SC_PAGESIZE);
  const std::array ends{Range{round_up(first, small), huge.begin},
                        Range{huge.end, (first + bytes) / small * small}};
  run_jobs(stream, task_count(stream, 2, bytes), 2, [&](int64_t k) { advise(ends[k], kPopulate); });
  // Clearing a page leaves it in the cache, where the task that faulted on it will write next.
  if (writers == Writers::Disjoint) return true;
  // Tasks that fault on one huge page together would each clear a page for it.
  parallel_for(stream, huge.size() / kHugePage, bytes, [&](Range pages) {
    advise({huge.begin + pages.begin * kHugePage, huge.begin + pages.end * kHugePage}, kPopulate);
  });
  return false;
}
#else
// Only Linux takes advice on huge pages.
OutputPages::~OutputPages() = default;

bool OutputPages::prepare_pages(const Walk& /*walk*/, Writers /*writers*/,
                                const Stream& /*stream*/) {
  return false;
}
#endif

}  // namespace strew::cpu
