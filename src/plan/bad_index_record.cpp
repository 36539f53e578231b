#include "plan/bad_index_record.h"

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace strew {

// Builtins, since libc++ has std::atomic_ref only from version 19.
bool BadIndexRecord::is_set() const {
  return __atomic_load_n(&record_->state, __ATOMIC_ACQUIRE) == BadIndex::kWritten;
}

std::optional<IndexError> BadIndexRecord::take() {
  if (!is_set()) return std::nullopt;
  const std::lock_guard lock(mutex_);
  if (!is_set()) return std::nullopt;
  IndexError error(record_->op, record_->dim, record_->index, record_->position, record_->bound);
  __atomic_store_n(&record_->state, BadIndex::kEmpty, __ATOMIC_RELEASE);
  return error;
}

void BadIndexRecord::raise() {
  if (const auto error = take()) throw IndexError(*error);
}

void BadIndexRecord::print_unraised() {
  if (const auto error = take()) {
    std::fprintf(stderr, "strew: an error on the GPU was never raised: %s\n", error->what());
  }
}

bool raises_in_the_call() {
  static const bool wanted = [] {
    const char* value = std::getenv("STREW_SYNC");
    return value != nullptr && std::string_view(value) == "1";
  }();
  return wanted;
}

}  // namespace strew
