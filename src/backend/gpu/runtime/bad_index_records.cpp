// Atomics on a record are builtins, since libc++ has std::atomic_ref only from version 19.
#include "backend/gpu/runtime/bad_index_records.h"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace strew {
namespace {

bool is_written(const BadIndex& record) {
  return __atomic_load_n(&record.state, __ATOMIC_ACQUIRE) == kernels::kRecordWritten;
}

void set_owed(BadIndex& record, bool is_owed) {
  __atomic_store_n(&record.is_owed, is_owed ? 1 : 0, __ATOMIC_RELEASE);
}

}  // namespace

int BadIndexRecords::open(detail::Caller caller) {
  const uint64_t thread = thread_of(caller);
  const int slot = slot_of(thread);
  if (owners_[slot] == thread) return slot;
  const std::lock_guard lock(mutex_);
  collect(slot);
  set_owed(records_[slot], due_.contains({thread, thread}));
  opened_ = std::max<int>(opened_, slot + 1);
  owners_[slot] = thread;
  return slot;
}

bool BadIndexRecords::is_due(detail::Caller caller, Whose whose) {
  const uint64_t thread = thread_of(caller);
  if (!may_be_due(thread, whose)) return false;
  const std::lock_guard lock(mutex_);
  return find(thread, whose) != due_.end();
}

void BadIndexRecords::raise(detail::Caller caller, Whose whose) {
  const uint64_t thread = thread_of(caller);
  if (!may_be_due(thread, whose)) return;
  const std::lock_guard lock(mutex_);
  const auto found = find(thread, whose);
  if (found == due_.end()) return;
  const auto taken = due_.extract(found);
  unraised_.erase(taken.key().from);
  if (taken.key().from == thread) {
    std::erase_if(due_, [&](const auto& entry) { return entry.first.from == thread; });
    set_owed(records_[slot_of(thread)], false);
  }
  has_due_ = !due_.empty();
  throw IndexError(taken.mapped());
}

void BadIndexRecords::print_unraised() {
  const std::lock_guard lock(mutex_);
  for (int slot = 0; slot < opened_; ++slot) collect(slot);
  for (const auto& entry : std::exchange(unraised_, {})) {
    std::fprintf(stderr, "strew: an error on the GPU was never raised: %s\n", entry.second.what());
  }
}

// In the reverse of the order in which `collect` writes, so that an error is never between the two.
bool BadIndexRecords::may_be_due(uint64_t thread, Whose whose) const {
  if (whose == Whose::Any) return std::ranges::any_of(opened(), is_written) || has_due_;
  const BadIndex& own = records_[slot_of(thread)];
  return is_written(own) || __atomic_load_n(&own.is_owed, __ATOMIC_ACQUIRE) != 0;
}

BadIndexRecords::Errors::iterator BadIndexRecords::find(uint64_t thread, Whose whose) {
  // An error stays in its record for as long as it can, so that threads that start later get it
  // too.
  for (int slot = 0; slot < opened_; ++slot) {
    if (whose == Whose::Any || slot == slot_of(thread)) collect(slot);
  }
  const auto own = due_.find({thread, thread});
  if (own != due_.end() || whose == Whose::Own) return own;
  const auto first = due_.lower_bound({thread, 0});
  return first != due_.end() && first->first.to == thread ? first : due_.end();
}

void BadIndexRecords::collect(int slot) {
  BadIndex& record = records_[slot];
  if (!is_written(record)) return;
  forget_ended_threads();
  const IndexError error(record.op, record.dim, record.index, record.position, record.bound);
  const uint64_t from = is_living(owners_[slot]) ? owners_[slot].load() : 0;
  for (const uint64_t to : living_threads()) due_.try_emplace({to, from}, error);
  unraised_.try_emplace(from, error);
  has_due_ = true;
  set_owed(record, from != 0);
  __atomic_store_n(&record.state, kernels::kRecordEmpty, __ATOMIC_RELEASE);
}

// A thread thus keeps one error for all that have ended, however many they are.
void BadIndexRecords::forget_ended_threads() {
  for (const auto& [address, error] : std::exchange(due_, {})) {
    if (!is_living(address.to)) continue;
    due_.try_emplace({address.to, is_living(address.from) ? address.from : 0}, error);
  }
  for (const auto& [from, error] : std::exchange(unraised_, {})) {
    unraised_.try_emplace(is_living(from) ? from : 0, error);
  }
}

}  // namespace strew
