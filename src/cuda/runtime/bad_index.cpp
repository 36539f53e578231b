#include "cuda/runtime/bad_index.h"

#include <atomic>

namespace strew::cuda {

using kernels::BadIndex;

BadIndexRecord::BadIndexRecord(const Driver& driver) {
  // With unified addressing, the device reaches this memory by the same pointer.
  void* memory = nullptr;
  driver.check(driver.cuMemHostAlloc(&memory, sizeof(BadIndex), CU_MEMHOSTALLOC_DEVICEMAP),
               "allocating the record of bad indices");
  record_ = new (memory) BadIndex{};
}

bool BadIndexRecord::is_set() const {
  return std::atomic_ref(record_->state).load(std::memory_order_acquire) == BadIndex::kWritten;
}

std::optional<IndexError> BadIndexRecord::take() {
  if (!is_set()) return std::nullopt;
  const std::lock_guard lock(mutex_);
  if (!is_set()) return std::nullopt;
  IndexError error(record_->op, record_->dim, record_->index, record_->position, record_->bound);
  std::atomic_ref(record_->state).store(BadIndex::kEmpty, std::memory_order_release);
  return error;
}

void BadIndexRecord::raise() {
  if (const auto error = take()) throw IndexError(*error);
}

}  // namespace strew::cuda
