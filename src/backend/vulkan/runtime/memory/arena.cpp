#include "backend/vulkan/runtime/memory/arena.h"

namespace strew::vulkan {

void Arena::add_block(uint64_t address, uint64_t bytes) {
  ranges_.emplace(address, Range{bytes, address, true});
  free_.emplace(bytes, address);
}

std::vector<uint64_t> Arena::remove_idle_blocks() {
  std::vector<uint64_t> idle;
  for (const auto& [bytes, address] : free_) {
    const auto range = ranges_.find(address);
    const auto next = std::next(range);
    if (range->second.block == address &&
        (next == ranges_.end() || next->second.block != address)) {
      idle.push_back(address);
    }
  }
  for (const uint64_t address : idle) {
    free_.erase({ranges_.at(address).bytes, address});
    ranges_.erase(address);
  }
  return idle;
}

std::optional<uint64_t> Arena::take(uint64_t bytes) {
  const auto tightest = free_.lower_bound({bytes, 0});
  if (tightest == free_.end()) return std::nullopt;
  const auto [room, address] = *tightest;
  free_.erase(tightest);
  Range& range = ranges_.at(address);
  range = {bytes, range.block, false};
  if (room > bytes) {
    ranges_.emplace(address + bytes, Range{room - bytes, range.block, true});
    free_.emplace(room - bytes, address + bytes);
  }
  return address;
}

uint64_t Arena::give_back(uint64_t address) {
  auto range = ranges_.find(address);
  if (range == ranges_.end()) return 0;
  const auto [bytes, block, was_free] = range->second;
  if (was_free) return 0;
  range->second.is_free = true;
  if (address != block && is_free_in(block, std::prev(range))) {
    --range;
    free_.erase({range->second.bytes, range->first});
  }
  for (auto next = std::next(range); is_free_in(block, next); next = ranges_.erase(next)) {
    free_.erase({next->second.bytes, next->first});
    range->second.bytes += next->second.bytes;
  }
  free_.emplace(range->second.bytes, range->first);
  return bytes;
}

bool Arena::is_free_in(uint64_t block, Ranges::iterator range) const {
  return range != ranges_.end() && range->second.is_free && range->second.block == block;
}

}  // namespace strew::vulkan
