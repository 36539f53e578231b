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
Slot slot_at(i64vec4 at, uint size, uint count, bool ragged, int64_t length) {
  if (!ragged) return Slot(at[kDst], 0, kWhole);
  const int lead = misalignment(at[kDst], size, count);
  return Slot(at[kDst] - lead * int(size), lead, part_in_row(at[kColumn] - lead, length));
}
