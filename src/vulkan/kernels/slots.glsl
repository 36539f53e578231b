// A slot is an aligned pack of the destination, which may hang over either end of its row.
#include "vulkan/kernels/pack.glsl"
#include "vulkan/kernels/walk.glsl"

struct Slot {
  int64_t address;
  /// The elements by which it starts before its step does.
  int lead;
  Part part;
};

/// Unless rows are `ragged`, each is whole slots.
Slot slot_at(i64vec4 at, uint size, uint count, bool ragged, RowArgs row) {
  if (!ragged) return Slot(at[kDst], 0, kWhole);
  const int lead = misalignment(at[kDst], size, count);
  const int column = int(at[kColumn]) - lead;
  return Slot(at[kDst] - lead * int(size), lead, Part(-column, row.extent - column));
}

uint prefetched = 0;

/// Memory must read a sector that is only partly written. Asking for it now is much cheaper than
/// leaving that until the cache evicts it.
void prefetch_ends(Slot slot, int column, uint count, RowArgs row) {
  const int left = row.extent - (column - slot.lead);
  if ((row.shares_first != 0 && column == 0) ||
      (row.shares_last != 0 && left > 0 && left <= int(count))) {
    prefetched |= load(slot.address & ~3l, 4).x;
  }
}

/// Vulkan has no prefetch, so the loads need a use. No row is empty, but no driver can know that.
void keep_prefetches(RowArgs row) {
  if (row.extent == 0) store(walk.first[kDst], 1, pack_of(prefetched));
}
