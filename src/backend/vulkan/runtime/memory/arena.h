#pragma once

#include <cstdint>
#include <map>
#include <memory_resource>
#include <optional>
#include <set>
#include <vector>

namespace strew::vulkan {

/// Shares out blocks of addresses: the tightest free range first, with free neighbours in a block
/// merged. It knows no device, and once warm it takes nothing from the heap.
class Arena {
 public:
  /// A block is known by its first address.
  void add_block(uint64_t address, uint64_t bytes);
  /// Forgets the blocks of which nothing is taken, and returns them.
  std::vector<uint64_t> remove_idle_blocks();

  /// Nothing if no free range is large enough.
  std::optional<uint64_t> take(uint64_t bytes);
  /// Returns the bytes that `take` gave at `address`, or 0 if it gave none there.
  uint64_t give_back(uint64_t address);

 private:
  struct Range {
    uint64_t bytes;
    uint64_t block;
    bool is_free;
  };
  using Ranges = std::pmr::map<uint64_t, Range>;

  bool is_free_in(uint64_t block, Ranges::iterator range) const;

  std::pmr::unsynchronized_pool_resource nodes_;
  /// By address. They tile the blocks.
  Ranges ranges_{&nodes_};
  /// The size and address of each free range.
  std::pmr::set<std::pair<uint64_t, uint64_t>> free_{&nodes_};
};

}  // namespace strew::vulkan
